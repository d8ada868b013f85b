#include "schema/inference.h"

#include <onnx/defs/parser.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <map>

#include "io/codec.h"
#include "ir/clone.h"
#include "schema/attributes.h"
#include "schema/bodies.h"
#include "schema/catalog.h"
#include "schema/hazards.h"
#include "schema/signature.h"

namespace onnxmill::schema {
namespace {

using onnx::OpSchema;

/// Inference reads shapes, axes and scales. Anything longer is a weight.
constexpr int64_t kLongestInformativeConstant = 1024;

/// libonnx relies on this, and `check_signatures` sees to it only in the default domain. No operator of `ai.onnx.ml`
/// has an optional operand, and all their tensor attributes are lists.
bool fits_machine_learning_schema(const Node& node, const OpSchema& source) {
  const auto fit = [](std::span<Value* const> values, int least, int most) {
    return std::ssize(values) >= least && std::ssize(values) <= most && !std::ranges::contains(values, nullptr);
  };
  const auto is_as_declared = [&](const auto& entry) {
    const Attribute* given = node.attribute(entry.first);
    if (!given) return !entry.second.required;
    const auto* tensor = given->get<Tensor>();
    return given->type() == static_cast<AttributeType>(entry.second.type) && (!tensor || tensor->rank() == 1);
  };
  return fit(node.inputs(), source.min_input(), source.max_input()) &&
         fit(node.outputs(), source.min_output(), source.max_output()) &&
         std::ranges::all_of(source.attributes(), is_as_declared);
}

const OpSchema* find_schema(const Node& node) {
  if (has(node, Trait::Standard)) return catalog_schema("", node.op_type(), node.opset());
  if (node.domain() != kMachineLearningDomain) return nullptr;
  const std::string domain(node.domain());
  const auto version = imported_version(node.graph().imports(), domain);
  const auto& known = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  if (!version || *version < 1 || *version > known.at(domain).second) return nullptr;
  const OpSchema* source = catalog_schema(domain, node.op_type(), static_cast<int>(*version));
  return source && fits_machine_learning_schema(node, *source) ? source : nullptr;
}

/// Shows one node to libonnx, converting only the attributes and constants that it asks for.
class NodeContext : public onnx::InferenceContext {
 public:
  NodeContext(const Node& node, std::span<const Operand> operands)
      : node_(node), operands_(operands), input_types_(operands.size()), output_types_(node.outputs().size()) {
    for (size_t index = 0; index < operands.size(); ++index) encode(operands[index].type, input_types_[index]);
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const Attribute* attribute = node_.attribute(name);
    if (!attribute) return nullptr;
    const auto [entry, is_new] = attributes_.try_emplace(name);
    if (is_new) encode(*attribute, entry->second);
    return &entry->second;
  }

  size_t getNumInputs() const override { return operands_.size(); }
  bool hasInput(size_t index) const override { return node_.input(index) != nullptr; }

  // A present input of unknown type is an empty type: libonnx takes null for an omitted one, or dereferences it.
  const onnx::TypeProto* getInputType(size_t index) const override {
    return operands_.size() > index && !node_.input(index) ? nullptr : &input_types_.at(index);
  }

  const onnx::TensorProto* getInputData(size_t index) const override {
    const Tensor* tensor = index < operands_.size() ? operands_[index].constant : nullptr;
    if (!tensor || tensor->count() > kLongestInformativeConstant) return nullptr;
    const auto [entry, is_new] = constants_.try_emplace(index);
    if (is_new) encode(*tensor, entry->second);
    return &entry->second;
  }

  size_t getNumOutputs() const override { return output_types_.size(); }
  bool hasOutput(size_t index) override { return node_.output(index) != nullptr; }
  onnx::TypeProto* getOutputType(size_t index) override { return &output_types_.at(index); }

  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override { return nullptr; }

 private:
  const Node& node_;
  std::span<const Operand> operands_;
  std::vector<onnx::TypeProto> input_types_;
  std::vector<onnx::TypeProto> output_types_;
  mutable std::map<std::string, onnx::AttributeProto> attributes_;
  mutable std::map<size_t, onnx::TensorProto> constants_;
};

/// The newest of `versions` up to `opset`, or else the oldest.
int choose_version(std::vector<int> versions, int opset) {
  std::ranges::sort(versions);
  const auto later = std::ranges::upper_bound(versions, opset);
  return later == versions.begin() ? versions.front() : *std::prev(later);
}

bool build_body(const OpSchema& source, int version, const Node& node, std::span<const Type> input_types,
                onnx::FunctionProto& body) {
  if (!source.HasContextDependentFunctionWithOpsetVersion(version)) {
    const onnx::FunctionProto* fixed = source.GetFunction(version);
    if (fixed) body = *fixed;
    return fixed != nullptr;
  }
  onnx::NodeProto call;
  call.set_op_type(std::string(node.op_type()));
  for (const Value* input : node.inputs()) call.add_input(input ? "present" : "");
  for (const Value* output : node.outputs()) call.add_output(output ? "present" : "");
  for (const Attribute& attribute : node.attributes()) encode(attribute, *call.add_attribute());
  std::vector<onnx::TypeProto> types(input_types.size());
  for (size_t index = 0; index < types.size(); ++index) encode(input_types[index], types[index]);
  return source.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types), body, version);
}

/// The body's version; 0 if libonnx has no body, or the node uses an attribute that is newer than libonnx.
int version_of_library_body(const OpSchema& source, const Node& node, int opset) {
  const auto is_known = [&](const Attribute& attribute) {
    const AttributeSpec* spec = signature(node)->attribute(attribute.name);
    return source.attributes().contains(attribute.name) || (spec && same_value(attribute, spec->default_value));
  };
  std::vector<int> versions = source.function_opset_versions();
  versions.append_range(source.context_dependent_function_opset_versions());
  if (versions.empty() || !std::ranges::all_of(node.attributes(), is_known)) return 0;
  return choose_version(std::move(versions), opset);
}

bool parse_body(const Signature& formal, const std::string& nodes, onnx::FunctionProto& body) {
  for (const Parameter& input : formal.inputs) body.add_input(input.name);
  for (const Parameter& output : formal.outputs) body.add_output(output.name);
  return onnx::OnnxParser::Parse(*body.mutable_node(), ('{' + nodes + '}').c_str()).IsOK();
}

/// A body that is built for one call still lists the outputs that the call omits, without computing them.
void fill_undefined_outputs(onnx::FunctionProto& body) {
  for (const std::string& name : body.output()) {
    const auto defines = [&](const onnx::NodeProto& node) { return std::ranges::contains(node.output(), name); };
    if (std::ranges::any_of(body.node(), defines)) continue;
    onnx::NodeProto& filler = *body.add_node();
    filler.set_op_type("Constant");
    filler.add_output(name);
    encode(Attribute("value", Tensor::scalar(0.0F)), *filler.add_attribute());
  }
}

}  // namespace

std::vector<Type> infer_types(const Node& node, std::span<const Operand> operands) {
  std::vector<Type> types(node.outputs().size());
  const OpSchema* source = node.has_references() || node.has_subgraphs() ? nullptr : find_schema(node);
  if (!source || std::cmp_less(operands.size(), source->min_input())) return types;
  std::vector<Operand> shapeless;
  if (!is_safe_to_infer_shapes(node, operands)) {
    for (const Operand& operand : operands) shapeless.push_back({operand.type});
    for (Operand& operand : shapeless) operand.type.shape.reset();
    operands = shapeless;
  }
  NodeContext context(node, operands);
  try {
    source->GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::runtime_error&) {
    return types;
  } catch (const std::logic_error&) {
    return types;
  }
  for (size_t index = 0; index < types.size(); ++index) types[index] = decode(*context.getOutputType(index));
  return types;
}

std::unique_ptr<Model> function_body(const Node& node, std::span<const Type> input_types, int opset) {
  if (!has(node, Trait::Standard) || node.has_references() || !signature(node)) return nullptr;
  const OpSchema* source = find_schema(node);
  const auto corrected = corrected_body(node, input_types, opset);
  const int version = corrected ? opset : (source ? version_of_library_body(*source, node, opset) : 0);
  if (version == 0) return nullptr;

  onnx::ModelProto wrapper;
  wrapper.set_ir_version(onnx::IR_VERSION);
  wrapper.mutable_graph();
  onnx::FunctionProto& body = *wrapper.add_functions();
  std::unique_ptr<Model> model;
  try {
    const bool built = corrected ? parse_body(*signature(node), *corrected, body)
                                 : build_body(*source, version, node, input_types, body);
    if (!built) return nullptr;
    fill_undefined_outputs(body);
    body.set_domain("definition");  // Or else it would hide the operator that it defines.
    if (body.opset_import().empty()) body.add_opset_import()->set_version(version);
    model = decode_model(wrapper.SerializeAsString(), nullptr);
  } catch (const std::runtime_error&) {
    return nullptr;
  } catch (const std::logic_error&) {
    return nullptr;
  }

  const Function& definition = *model->functions().front();
  model->opset_imports = definition.opset_imports;
  Cloner cloner([&](const Attribute& reference) {
    const Attribute* given = effective_attribute(node, reference.reference);
    return given ? std::optional(*given) : std::nullopt;
  });
  cloner.clone(*definition.body, model->graph());
  model->graph().name = node.op_type();
  model->erase_functions([](const Function&) { return true; });
  return model;
}

}  // namespace onnxmill::schema
