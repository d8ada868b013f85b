#include <onnx/onnx_pb.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "io/calls.h"
#include "io/codec.h"
#include "io/decode_attribute.h"
#include "io/fields.h"
#include "io/scope.h"
#include "ir/limits.h"
#include "ir/sort.h"
#include "support/error.h"
#include "support/hash.h"

namespace onnxmill {
namespace {

using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;

void check_listed(size_t count, std::string_view what) {
  if (count > kMaxListedNames) throw ModelError("it has {} {}, but the limit is {}", count, what, kMaxListedNames);
}

std::vector<OpsetImport> decode_imports(const Fields::List& messages) {
  using Proto = onnx::OperatorSetIdProto;
  check_listed(messages.size(), "opset imports in one list");
  std::vector<OpsetImport> imports;
  for (const Encoded& message : messages) {
    Fields fields(message);
    imports.push_back({fields.take_text(Proto::kDomainFieldNumber), fields.take_nonzero(Proto::kVersionFieldNumber),
                       fields.rest<Proto>()});
  }
  return imports;
}

/// Reads the entries of one list of inputs, outputs or `value_info`, in order.
class DeclarationReader {
 public:
  /// Gives the name too.
  std::pair<std::string, Declaration> read(Encoded message) {
    using Proto = onnx::ValueInfoProto;
    Fields fields(message);
    std::string name = fields.take_text(Proto::kNameFieldNumber);
    const std::optional<Encoded> type = fields.take_message(Proto::kTypeFieldNumber);
    Declaration declaration{type ? read_type(*type) : Type(), take_annotations<Proto>(fields), position_++};
    // The writer leaves out a type that says nothing.
    if (type && declaration.type.kind == Type::Kind::Unknown && declaration.type.unmodeled.empty()) {
      Proto rest = Encoded{declaration.annotations.unmodeled}.parsed<Proto>();
      rest.mutable_type();
      declaration.annotations.unmodeled = rest_of(rest);
    }
    return {std::move(name), std::move(declaration)};
  }

 private:
  /// A model's thousands of values have a few dozen types.
  const Type& read_type(Encoded type) {
    auto known = types_.find(type.bytes);
    if (known == types_.end()) known = types_.emplace(type.bytes, decode_type(type)).first;
    return known->second;
  }

  boost::unordered_flat_map<std::string, Type, TextHash, std::equal_to<>> types_;
  int position_ = 0;
};

void add_hints(const Fields::List& messages, const Scope& scope) {
  DeclarationReader declarations;
  for (const Encoded& message : messages) {
    auto [name, declaration] = declarations.read(message);
    if (Value* value = scope.find_local(name); value && !value->hint) {
      value->hint = std::make_shared<const Declaration>(std::move(declaration));
    } else {
      scope.graph().stray_hints.emplace_back(std::move(name), std::move(declaration));
    }
  }
}

/// Unmodeled parts of a graph refer to values by name, so those values have to stay.
void keep_named(std::string_view name, Scope& scope) {
  if (Value* value = scope.resolve(name)) value->kept = true;
}

void keep_quantization_parameters(Scope& scope) {
  if (scope.graph().annotations.unmodeled.empty()) return;
  const auto rest = Encoded{scope.graph().annotations.unmodeled}.parsed<GraphProto>();
  for (const auto& annotation : rest.quantization_annotation()) {
    keep_named(annotation.tensor_name(), scope);
    for (const auto& entry : annotation.quant_parameter_tensor_names()) keep_named(entry.value(), scope);
  }
}

void reject_external_training_data(const ModelProto& proto) {
  const auto is_external = [](const auto& tensor) { return tensor.data_location() == onnx::TensorProto::EXTERNAL; };
  for (const auto& info : proto.training_info()) {
    if (std::ranges::any_of(info.algorithm().initializer(), is_external) ||
        std::ranges::any_of(info.initialization().initializer(), is_external)) {
      throw ModelError("its training graphs have external data, which is not supported");
    }
  }
}

OperatorName take_function_id(Fields& fields) {
  return {fields.take_text(FunctionProto::kDomainFieldNumber), fields.take_text(FunctionProto::kNameFieldNumber),
          fields.take_text(FunctionProto::kOverloadFieldNumber)};
}

/// The inputs and attributes of a graph's nodes, node after node.
struct Operands {
  struct Counts {
    size_t inputs;
    size_t attributes;
  };

  Fields::List messages;
  std::vector<Counts> counts;
};

/// Adds the node with all but its operands.
void declare_node(Encoded message, Operands& operands, Scope& scope) {
  Fields fields(message);
  Node& node = scope.graph().insert({fields.take_text(NodeProto::kDomainFieldNumber),
                                     fields.take_text(NodeProto::kOpTypeFieldNumber),
                                     fields.take_text(NodeProto::kOverloadFieldNumber)});
  node.name = fields.take_text(NodeProto::kNameFieldNumber);
  for (const Encoded& name : fields.take_list(NodeProto::kOutputFieldNumber)) {
    if (Value* value = node.add_output(!name.bytes.empty())) {
      value->name = name.bytes;
      scope.define(*value);
    }
  }
  operands.counts.push_back({fields.append_list(NodeProto::kInputFieldNumber, operands.messages),
                             fields.append_list(NodeProto::kAttributeFieldNumber, operands.messages)});
  node.annotations = take_annotations<NodeProto>(fields);
}

void connect_inputs(Node& node, std::span<const Encoded> names, Scope& scope) {
  for (size_t slot = 0; const Encoded& name : names) {
    Value* input = name.bytes.empty() ? nullptr : scope.resolve(name.bytes);
    if (!name.bytes.empty() && !input) {
      throw ModelError(R"(the {} reads "{}", which nothing defines)", describe(node), name.bytes);
    }
    node.set_input(slot++, input);
  }
}

void add_attributes(Node& node, std::span<const Encoded> messages, const AttributeParts& parts) {
  check_listed(messages.size(), "attributes on one node");
  node.reserve_attributes(messages.size());
  for (const Encoded& message : messages) {
    Attribute attribute = decode_attribute(message, parts);
    if (const Attribute* earlier = node.attribute(attribute.name); earlier && !same_value(*earlier, attribute)) {
      throw ModelError(R"(the {} has the attribute "{}" twice, with different values)", describe(node), attribute.name);
    }
    node.set_attribute(std::move(attribute));
  }
}

void keep_if_sharded(Node& node, Scope& scope) {
  if (node.annotations.unmodeled.empty()) return;
  const auto rest = Encoded{node.annotations.unmodeled}.parsed<NodeProto>();
  for (const auto& configuration : rest.device_configurations()) {
    node.kept = true;
    for (const auto& sharding : configuration.sharding_spec()) keep_named(sharding.tensor_name(), scope);
  }
}

/// Tools that merge or quantize graphs often list a shared weight once for each of its readers, and runtimes allow it.
void require_same_definition(const Value& initializer, bool is_same) {
  if (!is_same) throw ModelError(R"(the initializer "{}" is defined twice, with different values)", initializer.name);
}

class Decoder {
 public:
  Decoder(Model& model, TensorFiles* files, References references)
      : model_(model), files_(files), references_(references) {}

  void read_model(Encoded message) {
    Fields fields(message);
    const std::optional<Encoded> graph = fields.take_message(ModelProto::kGraphFieldNumber);
    if (!graph) throw ModelError("not an ONNX model: it has no graph");
    const Fields::List functions = fields.take_list(ModelProto::kFunctionsFieldNumber);
    model_.ir_version = fields.take_nonzero(ModelProto::kIrVersionFieldNumber);
    model_.opset_imports = decode_imports(fields.take_list(ModelProto::kOpsetImportFieldNumber));
    model_.producer_name = fields.take_text(ModelProto::kProducerNameFieldNumber);
    model_.producer_version = fields.take_text(ModelProto::kProducerVersionFieldNumber);
    model_.annotations = take_annotations<ModelProto>(fields);
    const auto rest = Encoded{model_.annotations.unmodeled}.parsed<ModelProto>();
    reject_external_training_data(rest);
    model_.has_training_info = rest.training_info_size() > 0;
    model_.has_device_configurations = rest.configuration_size() > 0;

    read_functions(functions);
    read_graph(*graph, model_.graph(), nullptr);
    check_calls(model_);
    if (!repaired_) model_.mark_as_read();
  }

 private:
  // All are declared first, because they decide whether a node is a standard operator.
  void read_functions(const Fields::List& messages) {
    std::map<OperatorName, Encoded> definitions;
    for (const Encoded& message : messages) {
      Fields fields(message);
      const OperatorName id = take_function_id(fields);
      const auto [first, is_new] = definitions.emplace(id, message);
      if (is_new) model_.add_function(id);
      if (first->second.bytes != message.bytes) {
        throw ModelError(R"(the function "{}::{}" is defined twice, in different ways)", id.domain, id.type);
      }
    }
    for (Function* function : model_.functions()) {
      try {
        read_function(definitions.at(function->id), *function);
      } catch (const ModelError& error) {
        throw ModelError(R"(function "{}::{}": {})", function->id.domain, function->id.type, error.what());
      }
    }
  }

  void read_function(Encoded message, Function& function) {
    Fields fields(message);
    take_function_id(fields);
    Scope scope(*function.body, nullptr);
    function.opset_imports = decode_imports(fields.take_list(FunctionProto::kOpsetImportFieldNumber));
    function.required_attributes = fields.take_strings(FunctionProto::kAttributeFieldNumber);
    const Fields::List defaults = fields.take_list(FunctionProto::kAttributeProtoFieldNumber);
    check_listed(function.required_attributes.size() + defaults.size(), "attributes");
    for (const Encoded& each : defaults) function.attribute_defaults.push_back(decode_attribute(each, parts_in(scope)));
    for (std::string& name : fields.take_strings(FunctionProto::kInputFieldNumber)) {
      scope.define(*function.body->add_input(std::move(name), {}));
    }
    read_nodes(fields.take_list(FunctionProto::kNodeFieldNumber), scope);
    for (const std::string& name : fields.take_strings(FunctionProto::kOutputFieldNumber)) add_output(name, {}, scope);
    add_hints(fields.take_list(FunctionProto::kValueInfoFieldNumber), scope);
    function.annotations = take_annotations<FunctionProto>(fields);
  }

  void read_graph(Encoded message, Graph& graph, Scope* outer) {
    Fields fields(message);
    Scope scope(graph, outer);
    graph.name = fields.take_text(GraphProto::kNameFieldNumber);
    const Fields::List inputs = fields.take_list(GraphProto::kInputFieldNumber);
    const Fields::List initializers = fields.take_list(GraphProto::kInitializerFieldNumber);
    const Fields::List nodes = fields.take_list(GraphProto::kNodeFieldNumber);
    scope.reserve(1 + inputs.size() + initializers.size() + nodes.size());
    read_inputs_and_initializers(inputs, initializers, scope);
    read_sparse_initializers(fields.take_list(GraphProto::kSparseInitializerFieldNumber), scope);
    read_nodes(nodes, scope);
    DeclarationReader declarations;
    for (const Encoded& output : fields.take_list(GraphProto::kOutputFieldNumber)) {
      auto [name, declaration] = declarations.read(output);
      add_output(name, std::move(declaration), scope);
    }
    add_hints(fields.take_list(GraphProto::kValueInfoFieldNumber), scope);
    graph.annotations = take_annotations<GraphProto>(fields);
    keep_quantization_parameters(scope);
  }

  void read_inputs_and_initializers(const Fields::List& inputs, const Fields::List& initializers, Scope& scope) {
    Graph& graph = scope.graph();
    const bool lists_initializers = model_.ir_version < 4;
    std::unordered_map<std::string, std::optional<Declaration>> listings;
    if (lists_initializers) {
      for (const Encoded& each : initializers) listings[Fields(each).take_text(onnx::TensorProto::kNameFieldNumber)];
    }
    DeclarationReader declarations;
    for (const Encoded& input : inputs) {
      auto [name, declaration] = declarations.read(input);
      if (const auto listing = listings.find(name); listing != listings.end()) {
        listing->second = std::move(declaration);
      } else {
        scope.define(*graph.add_input(std::move(name), std::move(declaration)));
      }
    }
    for (const Encoded& each : initializers) {
      const Tensor tensor = read_tensor(each);
      const std::string& name = tensor.notes().name;
      if (Value* known = scope.find_local(name)) {
        if (known->initializer()) require_same_definition(*known, known->initializer()->identical_to(tensor));
        graph.set_initializer(*known, tensor);
        continue;
      }
      Value* value = graph.add_initializer(name, tensor);
      scope.define(*value);
      if (lists_initializers) graph.listed_initializers.emplace_back(value, std::move(listings[name]));
    }
  }

  void read_sparse_initializers(const Fields::List& messages, Scope& scope) {
    for (const Encoded& message : messages) {
      const SparseTensor tensor = decode_sparse_tensor(message, files_);
      const std::string& name = tensor.values.notes().name;
      if (Value* known = scope.find_local(name)) {
        const SparseTensor* earlier = known->sparse_initializer();
        require_same_definition(*known, earlier ? earlier->identical_to(tensor) : !known->initializer());
        scope.graph().set_sparse_initializer(*known, tensor);
      } else {
        scope.define(*scope.graph().add_sparse_initializer(name, tensor));
      }
    }
  }

  // All outputs are defined before any input is looked up, since the nodes may be in any order.
  void read_nodes(const Fields::List& messages, Scope& scope) {
    Operands operands;
    operands.counts.reserve(messages.size());
    for (const Encoded& message : messages) declare_node(message, operands, scope);
    const AttributeParts parts = parts_in(scope);
    Node* node = scope.graph().first_node();
    for (std::span<const Encoded> ahead = operands.messages; const auto [inputs, attributes] : operands.counts) {
      scope.set_current(node);
      connect_inputs(*node, ahead.first(inputs), scope);
      add_attributes(*node, ahead.subspan(inputs, attributes), parts);
      if (node->has_references() && !node->graph().function() && references_ == References::InFunctions) {
        throw ModelError("the {} refers to a function's attribute but is in no function", describe(*node));
      }
      keep_if_sharded(*node, scope);
      ahead = ahead.subspan(inputs + attributes);
      node = node->next();
    }
    scope.set_current(nullptr);
    if (scope.is_unsorted()) {
      sort_topologically(scope.graph());
      repaired_ = true;
    }
  }

  void add_output(const std::string& name, Declaration declaration, Scope& scope) {
    Graph& graph = scope.graph();
    Value* value = scope.resolve(name);
    if (!value) throw ModelError(R"(nothing defines the output "{}")", name);
    if (&value->graph() != &graph) {
      // The standard wants a subgraph to define what it returns, but some exporters name an outer value.
      Node& identity = graph.insert(OperatorName{.type = "Identity"});
      identity.set_input(0, value);
      value = identity.add_output();
      repaired_ = true;
    }
    graph.add_output(value, std::move(declaration));
  }

  AttributeParts parts_in(Scope& scope) {
    const auto subgraph = [this, &scope](Encoded message) {
      Graph& graph = model_.add_subgraph(scope.graph());
      read_graph(message, graph, &scope);
      return &graph;
    };
    return {.tensor = [this](Encoded message) { return read_tensor(message); },
            .sparse_tensor = [this](Encoded message) { return decode_sparse_tensor(message, files_); },
            .graph = subgraph};
  }

  Tensor read_tensor(Encoded message) {
    Tensor tensor = decode_tensor(message, files_);
    model_.had_external_data |= tensor.notes().was_external;
    return tensor;
  }

  Model& model_;
  TensorFiles* files_;
  References references_;
  bool repaired_ = false;
};

}  // namespace

std::unique_ptr<Model> decode_model(std::string_view skeleton, TensorFiles* files, References references) {
  auto model = std::make_unique<Model>();
  Decoder(*model, files, references).read_model({skeleton});
  return model;
}

}  // namespace onnxmill
