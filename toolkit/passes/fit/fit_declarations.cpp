//   before: g (float[?,C,8,8] x) => (float[N,4,H,W] y)        where a Conv takes only C = 3
//   after:  g (float[x_0,3,8,8] x) => (float[?,4,6,6] y)
//
// It changes declarations only, and the model takes every input that it took.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>

#include "ir/walk.h"
#include "passes/pass.h"
#include "target/spellings.h"

namespace onnxmill::passes {
namespace {

void for_each_input_axis(PassContext& context, const std::function<void(const Value&, int64_t, Extent&)>& visit) {
  Graph& graph = context.model().graph();
  for (size_t index = 0; index < graph.inputs().size(); ++index) {
    std::optional<Shape>& shape = graph.input_declaration(index).type.shape;
    for (int64_t axis = 0; shape && axis < std::ssize(*shape); ++axis) {
      Extent& extent = (*shape)[static_cast<size_t>(axis)];
      if (!extent.number() || *extent.number() < 0) visit(*graph.inputs()[index].value, axis, extent);
    }
  }
}

void write_forced_sizes(PassContext& context) {
  context.rewriter().forget_facts();
  for_each_input_axis(context, [&](const Value& input, int64_t axis, Extent& extent) {
    const auto proven = context.rewriter().fact(&input).dim(axis);
    if (!proven || !proven->is_number()) return;
    extent.value = *proven->number();
    context.count_changes();
  });
}

/// Axes get one name only if they are proven to have one size.
void name_axes(PassContext& context) {
  std::set<std::string> taken;
  const auto key_of = [](Dim size) { return std::pair(size.number(), size.expression()); };
  std::map<decltype(key_of(0)), std::string> named;
  const auto note = [&](const Value& input, int64_t axis, const std::string& name) {
    taken.insert(name);
    if (const auto size = context.rewriter().fact(&input).dim(axis)) named.emplace(key_of(*size), name);
  };
  const auto is_plain = [](const Extent& extent) { return extent.name() && is_plain_axis_name(*extent.name()); };
  for_each_input_axis(context, [&](const Value& input, int64_t axis, const Extent& extent) {
    if (is_plain(extent)) note(input, axis, *extent.name());
  });
  for_each_input_axis(context, [&](const Value& input, int64_t axis, Extent& extent) {
    if (is_plain(extent)) return;
    context.count_changes();
    const auto size = context.rewriter().fact(&input).dim(axis);
    if (const auto same = size ? named.find(key_of(*size)) : named.end(); same != named.end()) {
      extent.value = same->second;
      return;
    }
    std::string name = fmt::format("{}_{}", input.name, axis);
    std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '_');
    while (!is_plain_axis_name(name) || taken.contains(name)) name.insert(0, "_");
    note(input, axis, name);
    extent.value = name;
  });
}

void keep_only_proven_sizes(PassContext& context) {
  Rewriter& rewriter = context.rewriter();
  for (Graph* graph : graphs_within(context.model().graph())) {
    context.count_changes(std::exchange(graph->stray_hints, {}).size());
    for (const Node& node : *graph) {
      for (Value* output : node.outputs()) {
        // Behind a custom operator, a hint is all that tells the type.
        if (!output || !output->hint || node.is(Op::Unknown)) continue;
        output->hint.reset();
        context.count_changes();
      }
    }
    for (size_t index = 0; index < graph->outputs().size(); ++index) {
      const Fact& fact = rewriter.fact(graph->outputs()[index].value);
      std::optional<Shape>& shape = graph->output_declaration(index).type.shape;
      for (int64_t axis = 0; shape && axis < std::ssize(*shape); ++axis) {
        const auto proven = fact.rank() == std::ssize(*shape) ? fact.dim(axis)->number() : std::nullopt;
        decltype(Extent::value) size;
        if (proven) size = *proven;
        if (std::exchange((*shape)[static_cast<size_t>(axis)].value, size) != size) context.count_changes();
      }
    }
  }
}

}  // namespace

PassRecord fit_declarations() {
  return {
      .summary = "Rewrites the declared shapes so that a strict runtime accepts them.",
      .details =
          "Some runtimes trust the declared name of each axis, and fail if it contradicts what they infer. The model "
          "still accepts the same inputs.",
      .effects = {.shapes = true},
      .options =
          {
              {"forced_sizes", OptionType::Flag, "Fix each input axis for which the graph takes only one size.", true},
              {"name_axes", OptionType::Flag, "Give each dynamic input axis a name that is not a formula.", true},
              {"drop_symbols", OptionType::Flag, "Drop `value_info`, and declare only proven numbers for outputs.",
               true},
          },
      .example = R"(g (float[?,C] x, float[3,2] w) => (float[rows,columns] y) {
  y = MatMul(x, w)
})",
      .create = [](const Options& options) -> Pass {
        return [options](PassContext& context) {
          const size_t before = context.changes();
          if (options.get<bool>("forced_sizes")) write_forced_sizes(context);
          if (options.get<bool>("name_axes")) name_axes(context);
          if (options.get<bool>("drop_symbols")) keep_only_proven_sizes(context);
          if (context.changes() != before) context.rewriter().forget_facts();
        };
      },
  };
}

}  // namespace onnxmill::passes
