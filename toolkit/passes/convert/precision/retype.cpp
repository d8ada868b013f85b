#include "passes/convert/precision/retype.h"

#include <unordered_map>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "ir/walk.h"
#include "passes/convert/precision/weights.h"
#include "support/error.h"

namespace onnxmill::precision {
namespace {

class Retyper {
 public:
  Retyper(PassContext& context, const Settings& settings, const NodeSelection& blocked)
      : context_(context),
        rewriter_(context.rewriter()),
        settings_(settings),
        assignment_(settings, blocked, rewriter_) {}

  void run() {
    std::vector<Graph*> graphs = all_graphs(context_.model());
    std::erase_if(graphs, [&](const Graph* graph) { return assignment_.leaves(*graph); });
    std::vector<Node*> nodes;
    for (Graph* graph : graphs) {
      for (Node& node : *graph) nodes.push_back(&node);
    }
    warn_of_interface();
    find_constants_that_stay(nodes);
    for (Graph* graph : graphs) convert_inputs(*graph);
    for (Node* node : nodes) convert(*node);
    for (Graph* graph : graphs) convert_outputs(*graph);
    for (Node* cast : idle_casts_) rewriter_.replace(cast->output(), cast->input(0));
    rewriter_.sweep();
    rewriter_.forget_facts();
  }

 private:
  ElementType type_now(const Value& value) const {
    return assignment_.is_converted(value) ? settings_.target : assignment_.original_type(value);
  }

  void find_constants_that_stay(const std::vector<Node*>& nodes) {
    for (const Node* node : nodes) {
      for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
        const Value* input = node->input(slot);
        if (assignment_.is_source(input) && assignment_.want(*node, slot) == Want::Original) read_as_is_.insert(input);
      }
    }
  }

  void retype_hint(Value& value) const {
    if (!value.hint || !settings_.is_source(value.hint->type.element)) return;
    Declaration hint = *value.hint;
    hint.type.element = settings_.target;
    value.hint = std::make_shared<const Declaration>(std::move(hint));
  }

  void declare(Declaration& declaration) {
    if (!settings_.is_source(declaration.type.element)) return;
    declaration.type.element = settings_.target;
    context_.count_changes();
  }

  void convert_inputs(Graph& graph) {
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      Value& input = *graph.inputs()[i].value;
      if (!assignment_.is_converted(input)) continue;
      if (input.sparse_initializer()) {
        throw ModelError("input \"{}\" has a sparse default, which cannot be converted; set keep_io_types", input.name);
      }
      declare(graph.input_declaration(i));
      retype_hint(input);
      if (const Tensor* given = input.initializer()) {
        Rewriter::set_initializer(input, converted(*given, settings_.target));
      }
    }
  }

  void convert(Node& node) {
    throw_if_stopped(context_.stop());
    const std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
    const bool agrees_on_target = agree_on_target(node);
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      if (!assignment_.is_source(inputs[slot])) continue;
      const Want want = assignment_.want(node, slot);
      if (want == Want::Rounded && !stays(*inputs[slot])) rewriter_.set_input(node, slot, rounded(*inputs[slot]));
      const bool wants_target = want == Want::Target || (want == Want::Either && agrees_on_target);
      if (wants_target == assignment_.is_converted(*inputs[slot])) continue;
      Value* source = wants_target ? narrow_source(*inputs[slot]) : nullptr;
      rewriter_.set_input(node, slot, source ? source : other_form(*inputs[slot]));
    }
    for (Value* output : node.outputs()) {
      if (!output || !assignment_.is_converted(*output)) continue;
      retype_hint(*output);
      state_type(node);
      context_.count_changes();
    }
    if (context_.model().observer) explain(node);
    if (node.is(Op::Cast) && is_idle(node, *inputs[0])) idle_casts_.push_back(&node);
  }

  void explain(const Node& node) const {
    const auto output =
        std::ranges::find_if(node.outputs(), [&](Value* value) { return assignment_.is_source(value); });
    if (output == node.outputs().end()) return;
    RewriteObserver& observer = *context_.model().observer;
    if (assignment_.is_converted(**output)) {
      observer.changed(node, fmt::format("it now computes in {}", name_of(settings_.target)));
    } else {
      observer.declined(&node, std::string(assignment_.reason_to_stay(node)));
    }
  }

  // Operands that may come in either type meet in the wider one.
  bool agree_on_target(const Node& node) const {
    bool any = false;
    bool all = true;
    for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
      if (!assignment_.is_source(node.input(slot)) || assignment_.want(node, slot) != Want::Either) continue;
      any |= assignment_.is_converted(*node.input(slot));
      all &= assignment_.is_converted(*node.input(slot));
    }
    return settings_.narrows() ? all : any;
  }

  void state_type(Node& node) {
    if (node.is(Op::Cast)) rewriter_.set_attribute(node, {"to", int64_t{std::to_underlying(settings_.target)}});
    if (!node.is(Op::ConstantOfShape)) return;
    const Attribute* value = node.attribute("value");
    const Tensor fill = value ? *value->get<Tensor>() : scalar_of(ElementType::Float32, 0).reshaped({1});
    rewriter_.set_attribute(node, {"value", converted(fill, settings_.target)});
  }

  bool is_idle(const Node& cast, const Value& input) const {
    return !cast.kept && cast.input(0) == &input && is_floating(type_now(input)) &&
           type_now(input) == type_now(*cast.output());
  }

  // What a Cast widened, if that is in the target type and so needs no Cast back.
  Value* narrow_source(const Value& value) const {
    const Node* cast = value.producer();
    if (!settings_.narrows() || !cast || !cast->is(Op::Cast) || cast->input(0)->id() >= old_values_) return nullptr;
    return type_now(*cast->input(0)) == settings_.target ? cast->input(0) : nullptr;
  }

  bool stays(const Value& constant) const {
    return constant.kept || constant.is_graph_output() || read_as_is_.contains(&constant);
  }

  void insert_after(const Value& value) {
    value.producer() ? rewriter_.insert_after(*value.producer()) : rewriter_.insert_at_start(value.graph());
  }

  // The weight as it comes back from the target type.
  Value* rounded(Value& weight) {
    Value*& form = rounded_weights_[&weight];
    if (form) return form;
    Value* stored = other_form(weight);
    insert_after(*stored);
    form = rewriter_.emit(Op::Cast, {stored}, {{"to", int64_t{std::to_underlying(assignment_.original_type(weight))}}});
    form->name = fmt::format("{}_{}", weight.name, name_of(assignment_.original_type(weight)));
    return form;
  }

  // The value in the original type if it is converted, and in the target type if not. Each is made once.
  Value* other_form(Value& value) {
    Value*& form = other_forms_[&value];
    if (form) return form;
    context_.count_changes();
    insert_after(value);
    const ElementType type = assignment_.is_converted(value) ? assignment_.original_type(value) : settings_.target;
    const std::string name = value.name.empty() ? "" : fmt::format("{}_{}", value.name, name_of(type));
    if (const auto tensor = constant_of(&value)) {
      // A weight that is needed in both types is not stored twice.
      if (!stays(value) || tensor->byte_size() <= Tensor::kSmallBytes) {
        return form = rewriter_.constant(converted(*tensor, type), stays(value) ? name : value.name);
      }
    }
    form = rewriter_.emit(Op::Cast, {&value}, {{"to", int64_t{std::to_underlying(type)}}});
    form->name = name;
    return form;
  }

  void convert_outputs(Graph& graph) {
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      Value& output = *graph.outputs()[i].value;
      if (!assignment_.is_source(&output)) continue;
      const bool wants_target = assignment_.converts(graph.outputs()[i]) && !output.kept;
      if (wants_target) declare(graph.output_declaration(i));
      if (wants_target == assignment_.is_converted(output)) continue;
      Value* form = other_form(output);
      // Callers know the output by its name.
      if (renamed_.insert(&output).second) {
        form->name = output.name;
        output.name += fmt::format("_{}", name_of(type_now(output)));
      }
      rewriter_.set_output(graph, i, form);
    }
  }

  void warn_of_interface() {
    if (settings_.keep_io_types) return;
    const auto check = [&](std::string_view kind, const Port& port) {
      if (!assignment_.is_source(port.value) || !assignment_.is_at_risk(*port.value)) return;
      const std::string_view type = name_of(settings_.target);
      context_.warn(
          assignment_.converts(port)
              ? fmt::format(R"({} "{}" is {} as asked, but may need more range or precision)", kind, port.value->name,
                            type)
              : fmt::format(R"({} "{}" keeps its type, since {} cannot hold it)", kind, port.value->name, type));
    };
    for (const Port& input : context_.model().graph().inputs()) check("input", input);
    for (const Port& output : context_.model().graph().outputs()) check("output", output);
  }

  PassContext& context_;
  Rewriter& rewriter_;
  const Settings& settings_;
  TypeAssignment assignment_;
  size_t old_values_ = context_.model().value_id_limit();
  std::unordered_map<const Value*, Value*> other_forms_;
  std::unordered_map<const Value*, Value*> rounded_weights_;
  std::unordered_set<const Value*> read_as_is_;
  std::unordered_set<const Value*> renamed_;
  std::vector<Node*> idle_casts_;
};

}  // namespace

void retype(PassContext& context, const Settings& settings, const NodeSelection& blocked) {
  Retyper(context, settings, blocked).run();
}

}  // namespace onnxmill::precision
