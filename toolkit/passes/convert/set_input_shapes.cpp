// Fixes axes of the inputs, or makes them dynamic, and brings all other declared shapes into line.
//
//   before: g (float[batch,3] x) => (float[batch,3] y)        with dims: {batch: 1}
//   after:  g (float[1,3] x) => (float[1,3] y)
//
// It changes declarations only. Fails for an unknown input, another rank, or a size that contradicts `dims`.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/constants.h"
#include "analysis/hints.h"
#include "ir/walk.h"
#include "passes/convert/axis_formula.h"
#include "passes/convert/lookup.h"
#include "passes/pass.h"
#include "support/error.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::passes {
namespace {

using Size = decltype(Extent::value);
using Sizes = std::map<std::string, Size>;

/// Stands for an axis that stays as it is.
constexpr std::string_view kSame = "_";

struct Request {
  std::map<std::string, std::vector<Size>> inputs;
  Sizes dims;
  bool ignore_missing = false;
};

Size parse_size_or_name(const std::string& word, std::string_view owner) {
  if (word == "?" || word == "-1") return {};
  if (const auto number = parse_integer(word); number && *number >= 0) return *number;
  const bool looks_numeric = word.empty() || word.find_first_not_of("+-.0123456789") == std::string::npos;
  if (looks_numeric) throw UsageError(R"("{}" has the axis "{}"; give a size from 0 up, a name or -1)", owner, word);
  return word;
}

Request request_from(const Options& options) {
  Request request{.ignore_missing = options.get<bool>("ignore_missing")};
  for (const auto& [input, text] : options.get<TextMap>("inputs")) {
    std::vector<Size>& shape = request.inputs[input];
    for (const std::string& word : split(text, ',')) shape.push_back(parse_size_or_name(word, input));
  }
  for (const auto& [name, text] : options.get<TextMap>("dims")) {
    request.dims[name] = parse_size_or_name(text == kSame ? name : text, name);
  }
  if (request.inputs.empty() && request.dims.empty()) throw UsageError("set_input_shapes needs `inputs` or `dims`");
  return request;
}

bool is_fixed(const Extent& extent) { return extent.number() && *extent.number() >= 0; }

class Reshaper {
 public:
  Reshaper(PassContext& context, const Request& request)
      : context_(context), graph_(context.model().graph()), request_(request), bound_(request.dims) {}

  void run() {
    const ValueLookup inputs("input", graph_.inputs());
    for (const auto& entry : request_.inputs) {
      if (!request_.ignore_missing) inputs.get(entry.first);
    }
    std::vector<Type> before;
    for (const Port& port : graph_.inputs()) {
      edit_extents(before.emplace_back(port.declaration.type), [&](const Extent& extent) {
        if (extent.name()) input_axes_.insert(*extent.name());
      });
    }
    for (const Port& port : graph_.inputs()) bind_names(*port.value, port.declaration.type);
    for (const std::string& name : ambiguous_) bound_.erase(name);
    bool changed = false;
    for (size_t i = 0; i < before.size(); ++i) {
      Type& type = graph_.input_declaration(i).type;
      set_shape(*graph_.inputs()[i].value, type);
      changed |= to_string(type) != to_string(before[i]);
    }
    for (const auto& entry : request_.dims) {
      if (request_.ignore_missing || input_axes_.contains(entry.first)) continue;
      context_.warn(fmt::format("no input has an axis named \"{}\"", entry.first));
    }
    if (!changed) return;
    context_.count_changes();
    context_.rewriter().forget_facts();
    update_inner_declarations();
    for (size_t i = 0; i < graph_.outputs().size(); ++i) update_output(i);
    if (loosened_) warn_of_fixed_reshapes();
  }

 private:
  const std::vector<Size>* wanted_for(const Value& input) const {
    const auto found = request_.inputs.find(input.name);
    return found == request_.inputs.end() ? nullptr : &found->second;
  }

  // To fix a named axis of one input is to fix it for all, unless the user gives that name several sizes.
  void bind_names(const Value& input, const Type& type) {
    const std::vector<Size>* wanted = wanted_for(input);
    if (!wanted) return;
    if (type.kind != Type::Kind::Tensor)
      throw ModelError("input \"{}\" is {}, not a tensor", input.name, to_string(type));
    if (!type.shape) return;
    if (type.shape->size() != wanted->size()) {
      throw ModelError("input \"{}\" is {}, but {} axes were given", input.name, to_string(type), wanted->size());
    }
    for (size_t axis = 0; axis < wanted->size(); ++axis) {
      const std::string* name = (*type.shape)[axis].name();
      const Size& size = (*wanted)[axis];
      if (!name || size == Size(std::string(kSame)) || size == Size(*name)) continue;
      if (!std::holds_alternative<int64_t>(size)) {
        loosened_ = true;
      } else if (bound_.emplace(*name, size).first->second != size) {
        if (request_.dims.contains(*name)) {
          throw ModelError("the axis \"{}\" was given two sizes, one of them for input \"{}\"", *name, input.name);
        }
        ambiguous_.insert(*name);
      }
    }
  }

  void set_shape(const Value& input, Type& type) {
    if (const std::vector<Size>* wanted = wanted_for(input)) {
      if (!type.shape) type.shape.emplace(wanted->size());
      for (size_t axis = 0; axis < wanted->size(); ++axis) {
        Extent& extent = (*type.shape)[axis];
        if ((*wanted)[axis] == Size(std::string(kSame))) continue;
        loosened_ |= is_fixed(extent) && extent.value != (*wanted)[axis];
        extent.value = (*wanted)[axis];
      }
    }
    substitute(type);
    const Tensor* given = input.initializer();
    if (!given || !type.shape) return;
    const auto fits = [](const Extent& extent, int64_t size) { return !is_fixed(extent) || *extent.number() == size; };
    if (!std::ranges::equal(*type.shape, given->dims(), fits)) {
      throw ModelError("input \"{}\" has a default that does not fit {}", input.name, to_string(type));
    }
  }

  void substitute(Type& type) const {
    edit_extents(type, [&](Extent& extent) {
      if (extent.name() && is_affected(*extent.name())) extent.value = resolve(*extent.name());
    });
  }

  /// Whether the request changes the name, or a name in it if it is a formula over the inputs' axes.
  bool is_affected(const std::string& name) const {
    const auto changes = [&](const std::string& part) {
      const auto found = bound_.find(part);
      return ambiguous_.contains(part) || (found != bound_.end() && found->second != Size(part));
    };
    if (bound_.contains(name) || ambiguous_.contains(name)) return changes(name);
    const auto parts = names_in_formula(name) | std::ranges::to<std::vector<std::string>>();
    return std::ranges::all_of(parts, [&](const std::string& part) { return input_axes_.contains(part); }) &&
           std::ranges::any_of(parts, changes);
  }

  Size resolve(const std::string& name) const {
    if (const auto found = bound_.find(name); found != bound_.end()) return found->second;
    bool is_known = true;
    std::string formula = rename_in_formula(name, [&](std::string_view view) {
      const std::string part(view);
      const Size size = bound_.contains(part) ? bound_.at(part) : part;
      is_known &= size != Size() && !ambiguous_.contains(part);
      if (const auto* number = std::get_if<int64_t>(&size)) return std::to_string(*number);
      return size == Size() ? part : std::get<std::string>(size);
    });
    if (!is_known || ambiguous_.contains(name)) return {};
    if (!names_in_formula(formula).empty()) return formula;
    return evaluate_formula(formula).transform([](int64_t size) { return Size(size); }).value_or(Size());
  }

  static void edit_extents(Type& type, const std::function<void(Extent&)>& edit) {
    if (type.shape) std::ranges::for_each(*type.shape, edit);
    if (!type.inner) return;
    Type inner = *type.inner;
    edit_extents(inner, edit);
    type.inner = std::make_shared<const Type>(std::move(inner));
  }

  // Exporters put the names of input axes on inner axes of other sizes, which is harmless only while they are names.
  // And once an input takes what it did not take before, no declared size can be relied on. Ranks still hold.
  void update(Type& type) const {
    edit_extents(type, [&](Extent& extent) {
      if (loosened_ || (extent.name() && is_affected(*extent.name()))) extent.value = {};
    });
  }

  void update(Declaration& declaration, const Value* value) const {
    update(declaration.type);
    if (auto sharper = with_proven_sizes(declaration, context_.rewriter().fact(value))) declaration = *sharper;
  }

  void update_hint(Value* value) const {
    if (!value || !value->hint) return;
    Declaration hint = *value->hint;
    update(hint, value);
    value->hint = std::make_shared<const Declaration>(std::move(hint));
  }

  void update_inner_declarations() {
    for (Graph* graph : all_graphs(context_.model())) {
      for (const Port& port : graph->inputs()) update_hint(port.value);
      for (const Node& node : *graph) {
        for (Value* output : node.outputs()) update_hint(output);
      }
      for (auto& stray : graph->stray_hints) update(stray.second.type);
      if (graph == &graph_) continue;
      for (size_t i = 0; i < graph->outputs().size(); ++i)
        update(graph->output_declaration(i), graph->outputs()[i].value);
      for (size_t i = 0; i < graph->inputs().size(); ++i) update(graph->input_declaration(i).type);
    }
  }

  void update_output(size_t index) {
    Type& type = graph_.output_declaration(index).type;
    const Value* output = graph_.outputs()[index].value;
    const auto proven = to_type(context_.rewriter().fact(output)).shape;
    // Behind a custom operator the names are all there is to go by. A wrong size is harmless where no node reads it.
    if (!loosened_ && !proven && output->uses().empty()) substitute(type);
    update(type);
    std::optional<Shape>& declared = type.shape;
    if (!declared || !proven || declared->size() != proven->size()) return;
    for (size_t axis = 0; axis < proven->size(); ++axis) {
      Extent& extent = (*declared)[axis];
      if ((*proven)[axis].number() || extent.value == Size()) extent.value = (*proven)[axis].value;
    }
  }

  void warn_of_fixed_reshapes() {
    for_each_node(graph_, [&](const Node& node) {
      const auto target = node.is(Op::Reshape) && loosened_ ? constant_ints(node.input(1)) : std::nullopt;
      if (!target || std::ranges::any_of(*target, [](int64_t size) { return size <= 0; })) return;
      const auto& shape = context_.rewriter().fact(node.input(0)).shape;
      const auto count = shape ? product(*shape) : std::nullopt;
      if (!count || count->number() == element_count(*target)) return;
      context_.warn(fmt::format("{} has the old input sizes in a constant, so the model will fail on other sizes",
                                describe(node)));
      loosened_ = false;
    });
  }

  PassContext& context_;
  Graph& graph_;
  const Request& request_;
  Sizes bound_;
  std::set<std::string> input_axes_;  ///< The names that they had.
  std::set<std::string> ambiguous_;
  bool loosened_ = false;
};

}  // namespace

PassRecord set_input_shapes() {
  return {
      .summary = "Fixes axes of the inputs, or makes them dynamic.",
      .details =
          "An axis is given as a size, as a name, as -1 for a dynamic axis without a name, or as `_` to leave it. "
          "Fixing a named axis of one input fixes it in the other inputs too, unless they are given sizes of their "
          "own. A name that is a formula, such as `past + sequence`, is worked out. The shapes of the outputs follow. "
          "Put the default pipeline after it to fold the shape arithmetic that is now decided.",
      .effects = {.shapes = true},
      .options =
          {
              {"inputs", OptionType::Map, "The new shape by input, such as `{image: [batch, 3, 224, 224]}`.",
               TextMap{}},
              {"dims", OptionType::Map, "The new size or name by the name of an axis, such as `{batch: 1}`.",
               TextMap{}},
              {"ignore_missing", OptionType::Flag,
               "Ignore the names that a model lacks. Otherwise a missing input is an error, and a missing axis a "
               "warning.",
               false},
          },
      .example = R"(g (float[batch,3] x) => (float[batch,3] y) {
  y = Relu(x)
})",
      .example_options = "{dims: {batch: 1}}",
      .create = [](const Options& options) -> Pass {
        return [request = request_from(options)](PassContext& context) { Reshaper(context, request).run(); };
      },
  };
}

}  // namespace onnxmill::passes
