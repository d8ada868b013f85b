#include "passes/convert/precision/retype.h"

#include <algorithm>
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
  Retyper(PassContext& context, const Settings& settings)
      : context_(context), rewriter_(context.rewriter()), settings_(settings), layout_(settings, rewriter_) {}

  void run() {
    std::vector<Graph*> graphs = all_graphs(context_.model());
    std::erase_if(graphs, [&](const Graph* graph) { return layout_.leaves(*graph); });
    std::vector<Node*> nodes;
    for (const Graph* graph : graphs) {
      for (Node& node : *graph) nodes.push_back(&node);
    }
    find_constants_that_stay(nodes);
    for (Graph* graph : graphs) convert_inputs(*graph);
    for (Node* node : nodes) convert(*node);
    for (Graph* graph : graphs) convert_outputs(*graph);
    for (Node* cast : idle_casts_) rewriter_.replace(cast->output(), cast->input(0));
    rewriter_.sweep();
    rewriter_.forget_facts();
    warn_of_clamping();
  }

 private:
  ElementType type_now(const Value& value) const {
    return layout_.is_converted(value) ? settings_.target : layout_.original_type(value);
  }

  void find_constants_that_stay(const std::vector<Node*>& nodes) {
    for (const Node* node : nodes) {
      for (size_t slot = 0; slot < node->inputs().size(); ++slot) {
        const Value* input = node->input(slot);
        if (layout_.is_source(input) && layout_.want(*node, slot) == Want::Original) read_as_is_.insert(input);
      }
    }
  }

  Tensor convert(const Tensor& tensor, std::string_view name, bool clamp) {
    if (clamp && clamped_count_++ == 0) first_clamped_ = name;
    return converted(tensor, settings_.target, clamp);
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
      if (!layout_.is_converted(input)) continue;
      if (input.sparse_initializer()) {
        throw ModelError("input \"{}\" has a sparse default, which cannot be converted; set keep_io_types", input.name);
      }
      declare(graph.input_declaration(i));
      retype_hint(input);
      if (const Tensor* given = input.initializer()) {
        graph.set_initializer(input, convert(*given, input.name, overflows(*given, settings_.target)));
      }
    }
  }

  void convert(Node& node) {
    throw_if_stopped(context_.stop());
    const std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
    const bool any_converted = std::ranges::any_of(std::views::iota(size_t{0}, inputs.size()), [&](size_t slot) {
      return inputs[slot] && layout_.is_converted(*inputs[slot]) && layout_.want(node, slot) == Want::Either;
    });
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      if (!layout_.is_source(inputs[slot])) continue;
      const Want want = layout_.want(node, slot);
      const bool wants_target = want == Want::Target || (want == Want::Either && any_converted);
      if (wants_target == layout_.is_converted(*inputs[slot])) continue;
      Value* source = wants_target ? narrow_source(*inputs[slot]) : nullptr;
      rewriter_.set_input(node, slot, source ? source : other_form(*inputs[slot]));
    }
    for (Value* output : node.outputs()) {
      if (!output || !layout_.is_converted(*output)) continue;
      retype_hint(*output);
      state_type(node);
      context_.count_changes();
    }
    if (node.is(Op::Cast) && is_idle(node, *inputs[0])) idle_casts_.push_back(&node);
  }

  void state_type(Node& node) {
    if (node.is(Op::Cast)) rewriter_.set_attribute(node, {"to", int64_t{std::to_underlying(settings_.target)}});
    if (!node.is(Op::ConstantOfShape)) return;
    const Attribute* value = node.attribute("value");
    const Tensor fill = value ? *value->get<Tensor>() : scalar_of(ElementType::Float32, 0).reshaped({1});
    rewriter_.set_attribute(node, {"value", convert(fill, node.output()->name, overflows(fill, settings_.target))});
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

  // The value in the original type if it is converted, and in the target type if not. Each is made once.
  Value* other_form(Value& value) {
    Value*& form = other_forms_[&value];
    if (form) return form;
    context_.count_changes();
    if (value.producer()) {
      rewriter_.insert_after(*value.producer());
    } else {
      rewriter_.insert_at_start(value.graph());
    }
    const ElementType type = layout_.is_converted(value) ? layout_.original_type(value) : settings_.target;
    const std::string name = fmt::format("{}_{}", value.name, name_of(type));
    if (const auto tensor = constant_of(&value)) {
      const bool stays = value.kept || value.is_graph_output() || read_as_is_.contains(&value);
      const bool clamp = overflows(*tensor, type);
      // A weight that is needed in both types is not stored twice.
      if (!stays || clamp || tensor->byte_size() <= Tensor::kSmallBytes) {
        return form = rewriter_.constant(convert(*tensor, value.name, clamp), stays ? name : value.name);
      }
    }
    form = rewriter_.emit(Op::Cast, {&value}, {{"to", int64_t{std::to_underlying(type)}}});
    form->name = name;
    return form;
  }

  void convert_outputs(Graph& graph) {
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      Value& output = *graph.outputs()[i].value;
      if (!layout_.is_source(&output)) continue;
      const bool wants_target = layout_.converts_ports(graph) && !output.kept;
      if (wants_target) declare(graph.output_declaration(i));
      if (wants_target == layout_.is_converted(output)) continue;
      Value* form = other_form(output);
      // Callers know the output by its name.
      if (renamed_.insert(&output).second) {
        form->name = output.name;
        output.name += fmt::format("_{}", name_of(type_now(output)));
      }
      graph.set_output(i, form);
      rewriter_.erase_if_unused(output);
    }
  }

  void warn_of_clamping() {
    if (clamped_count_ == 0) return;
    const std::string others = clamped_count_ > 1 ? fmt::format(" and {} more", clamped_count_ - 1) : "";
    context_.warn(fmt::format("numbers beyond the range of {} were clamped, in constant \"{}\"{}",
                              name_of(settings_.target), first_clamped_, others));
  }

  PassContext& context_;
  Rewriter& rewriter_;
  const Settings& settings_;
  Layout layout_;
  size_t old_values_ = context_.model().value_id_limit();
  std::unordered_map<const Value*, Value*> other_forms_;
  std::unordered_set<const Value*> read_as_is_;
  std::unordered_set<const Value*> renamed_;
  std::vector<Node*> idle_casts_;
  size_t clamped_count_ = 0;
  std::string first_clamped_;
};

}  // namespace

void retype(PassContext& context, const Settings& settings) { Retyper(context, settings).run(); }

}  // namespace onnxmill::precision
