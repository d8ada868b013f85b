#include "verify/subject.h"

#include "ir/clone.h"
#include "passes/convert/freeze_inputs.h"
#include "passes/convert/lookup.h"
#include "support/error.h"
#include "verify/instrument.h"

namespace onnxmill::verify {
namespace {

using runtime::WorkerFailure;

/// A model with a malformed node cannot be edited. It goes to the runtime as it is, which then has the last word.
void edit_if_possible(const auto& edit) {
  try {
    edit();
  } catch (const ModelError&) {  // NOLINT(bugprone-empty-catch): see above.
  }
}

}  // namespace

Subject::Subject(const std::filesystem::path& path, const LoadOptions& options) {
  try {
    file_ = load_model(path, options);
  } catch (const ModelError& error) {
    throw ModelError("cannot verify {}: {}", path.string(), error.what());
  }
  lineages_ = trace_outputs(model());
}

Lineage Subject::whole_lineage() const {
  Lineage whole;
  for (const auto& [name, lineage] : lineages_) whole.merge(lineage);
  return whole;
}

void Subject::fix_draws(bool by_name) {
  if (names_of_draws(model()).empty()) return;
  edit_if_possible([&] { verify::fix_draws(*file_.model, by_name); });
  is_edited_ = true;
  lineages_ = trace_outputs(model());
}

void Subject::freeze_inputs(TextMap values) {
  const passes::ValueLookup inputs("input", model().graph().inputs());
  std::erase_if(values, [&](const auto& entry) { return !inputs.find(entry.first); });
  if (values.empty()) return;
  edit_if_possible([&] {
    Rewriter rewriter(*file_.model);
    passes::freeze_named_inputs(values, rewriter);
  });
  is_edited_ = true;
}

void Subject::expose_inner_values(const Correspondence& correspondence) {
  Graph& graph = file_.model->graph();
  const size_t count_before = graph.outputs().size();
  for (const auto& [value, port] : correspondence.inputs) {
    const bool is_fed = value->is_graph_input() && (!value->initializer() || port->value->initializer());
    if (!is_fed && !value->is_graph_output()) graph.add_output(value, {});
  }
  for (const auto& [value, port] : correspondence.outputs) {
    if (!value->is_graph_output()) graph.add_output(value, {});
  }
  if (graph.outputs().size() == count_before) return;
  is_edited_ = true;
  lineages_ = trace_outputs(model());
}

std::expected<void, WorkerFailure> Subject::load(runtime::Session& session, runtime::Mode mode) const {
  if (mode == runtime::Mode::Plain && whole_lineage().has_float16) {
    const std::unique_ptr<Model> copy = clone(model());
    edit_if_possible([&] { round_float16(*copy); });
    return session.load(*copy, mode);
  }
  return is_edited_ ? session.load(model(), mode) : session.load(file_, mode);
}

std::expected<std::set<ElementType>, WorkerFailure> Subject::load_with_nudges(runtime::Session& session) const {
  const std::unique_ptr<Model> copy = clone(model());
  std::set<ElementType> types;
  edit_if_possible([&] {
    types = add_nudges(*copy);
    if (whole_lineage().has_float16) round_float16(*copy);
  });
  return session.load(*copy, runtime::Mode::Plain).transform([&] { return types; });
}

std::string Subject::why_not_loaded(std::string_view role, const WorkerFailure& failure) const {
  if (failure.message.contains("official released onnx opset")) {
    return fmt::format("ONNX Runtime lacks an opset of the {} (it has opset {})", role, model().opset());
  }
  const bool lacks_operator = failure.message.contains("is not a registered function/op");
  return fmt::format("ONNX Runtime cannot load the {}: {}{}", role, failure.message,
                     lacks_operator ? "; if it is a custom operator, name its library in `custom_ops`" : "");
}

}  // namespace onnxmill::verify
