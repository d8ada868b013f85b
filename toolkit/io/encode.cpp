#include <onnx/onnx_pb.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "io/codec.h"
#include "io/fields.h"
#include "io/names.h"
#include "io/skeleton.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace onnxmill {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

/// An entry of one of a graph's lists of ValueInfoProto.
struct Entry {
  const std::string* name;
  const Declaration* declaration;
};

void put_entries(const std::vector<Entry>& entries, Repeated<onnx::ValueInfoProto>& protos) {
  for (const auto& [name, declaration] : entries) {
    auto& proto = *protos.Add();
    put_annotations(declaration->annotations, proto);
    ONNXMILL_PUT(proto, name, *name);
    const Type& type = declaration->type;
    if (type.kind != Type::Kind::Unknown || !type.unmodeled.empty()) encode(type, *proto.mutable_type());
  }
}

void sort_by_position(std::vector<Entry>& entries) {
  std::ranges::stable_sort(entries, {}, [](Entry entry) { return static_cast<unsigned>(entry.declaration->position); });
}

void put_imports(const std::vector<OpsetImport>& imports, Repeated<onnx::OperatorSetIdProto>& protos) {
  for (const OpsetImport& entry : imports) {
    auto& proto = *protos.Add();
    put_rest(entry.unmodeled, proto);
    ONNXMILL_PUT(proto, domain, entry.domain);
    if (entry.version != 0) proto.set_version(entry.version);
  }
}

class Encoder {
 public:
  Encoder(Names names, PlaceTensor place) : names_(std::move(names)), place_(std::move(place)) {}

  void put_model(const Model& model, onnx::ModelProto& proto) {
    put_annotations(model.annotations, proto);
    if (model.ir_version != 0) proto.set_ir_version(model.ir_version);
    put_imports(model.opset_imports, *proto.mutable_opset_import());
    ONNXMILL_PUT(proto, producer_name, model.producer_name);
    ONNXMILL_PUT(proto, producer_version, model.producer_version);
    put_graph(model.graph(), *proto.mutable_graph());
    for (const Function* function : model.functions()) put_function(*function, *proto.add_functions());
  }

  void put_attribute(const Attribute& attribute, onnx::AttributeProto& proto) {
    put_rest(attribute.unmodeled, proto);
    ONNXMILL_PUT(proto, name, attribute.name);
    ONNXMILL_PUT(proto, ref_attr_name, attribute.reference);
    ONNXMILL_PUT(proto, doc_string, attribute.doc);
    if (!attribute.type_implied && attribute.type() != AttributeType::Undefined) {
      proto.set_type(static_cast<onnx::AttributeProto::AttributeType>(attribute.type()));
    }
    const auto put_tensor = [&](const Tensor& tensor, onnx::TensorProto& out) {
      encode(tensor, place_(tensor, TensorRole::Attribute), out);
    };
    const bool stated = !attribute.value_implied;
    const Overloaded put_value{
        [](std::monostate) {},
        [&](float number) { stated || number != 0 ? proto.set_f(number) : void(); },
        [&](int64_t number) { stated || number != 0 ? proto.set_i(number) : void(); },
        [&](const std::string& text) { stated || !text.empty() ? proto.set_s(text) : void(); },
        [&](const Tensor& tensor) { put_tensor(tensor, *proto.mutable_t()); },
        [&](const Graph* graph) { put_graph(*graph, *proto.mutable_g()); },
        [&](const SparseTensor& tensor) { encode(tensor, place_, *proto.mutable_sparse_tensor()); },
        [&](const Type& type) { encode(type, *proto.mutable_tp()); },
        [&](const std::vector<float>& numbers) { proto.mutable_floats()->Add(numbers.begin(), numbers.end()); },
        [&](const Ints& numbers) { proto.mutable_ints()->Add(numbers.begin(), numbers.end()); },
        [&](const std::vector<std::string>& texts) { proto.mutable_strings()->Add(texts.begin(), texts.end()); },
        [&](const std::vector<Tensor>& tensors) {
          for (const Tensor& tensor : tensors) put_tensor(tensor, *proto.add_tensors());
        },
        [&](const std::vector<Graph*>& graphs) {
          for (const Graph* graph : graphs) put_graph(*graph, *proto.add_graphs());
        },
        [&](const std::vector<SparseTensor>& tensors) {
          for (const SparseTensor& tensor : tensors) encode(tensor, place_, *proto.add_sparse_tensors());
        },
        [&](const std::vector<Type>& types) {
          for (const Type& type : types) encode(type, *proto.add_type_protos());
        },
    };
    std::visit(put_value, attribute.value);
  }

 private:
  void put_function(const Function& function, onnx::FunctionProto& proto) {
    put_annotations(function.annotations, proto);
    ONNXMILL_PUT(proto, domain, function.id.domain);
    ONNXMILL_PUT(proto, name, function.id.type);
    ONNXMILL_PUT(proto, overload, function.id.overload);
    put_imports(function.opset_imports, *proto.mutable_opset_import());
    for (const std::string& name : function.required_attributes) proto.add_attribute(name);
    for (const Attribute& each : function.attribute_defaults) put_attribute(each, *proto.add_attribute_proto());
    for (const Port& port : function.body->inputs()) proto.add_input(names_.of(*port.value));
    for (const Port& port : function.body->outputs()) proto.add_output(names_.of(*port.value));
    for (const Node& node : *function.body) put_node(node, *proto.add_node());
    put_entries(hints(*function.body), *proto.mutable_value_info());
  }

  void put_graph(const Graph& graph, onnx::GraphProto& proto) {
    put_annotations(graph.annotations, proto);
    ONNXMILL_PUT(proto, name, graph.name);
    for (const Node& node : graph) put_node(node, *proto.add_node());
    for (const Value* value : graph.initializers()) {
      if (const Tensor* tensor = value->initializer()) {
        auto& out = *proto.add_initializer();
        encode(*tensor, place_(*tensor, TensorRole::Initializer), out);
        out.set_name(names_.of(*value));
      } else {
        auto& out = *proto.add_sparse_initializer();
        encode(*value->sparse_initializer(), place_, out);
        out.mutable_values()->set_name(names_.of(*value));
      }
    }
    if (graph.model().ir_version < 4) {
      put_inputs_listing_initializers(graph, *proto.mutable_input());
    } else {
      put_entries(ports(graph.inputs()), *proto.mutable_input());
    }
    put_entries(ports(graph.outputs()), *proto.mutable_output());
    put_entries(hints(graph), *proto.mutable_value_info());
  }

  void put_inputs_listing_initializers(const Graph& graph, Repeated<onnx::ValueInfoProto>& protos) {
    std::vector<Entry> entries = ports(graph.inputs());
    const std::unordered_map<const Value*, std::optional<Declaration>> as_read(graph.listed_initializers.begin(),
                                                                               graph.listed_initializers.end());
    std::deque<Declaration> declarations;
    for (const Value* value : graph.initializers()) {
      const Tensor* tensor = value->initializer();
      const auto listing = as_read.find(value);
      if (!tensor || value->is_graph_input() || (listing != as_read.end() && !listing->second)) continue;
      Declaration& declaration = declarations.emplace_back();
      if (listing != as_read.end()) declaration = *listing->second;
      if (declaration.type.element != tensor->type()) declaration.type = Type::tensor(tensor->type(), tensor->dims());
      entries.push_back({&names_.of(*value), &declaration});
    }
    // Real inputs that were added or reordered since the file was read have no old place to go back to.
    if (std::ranges::is_sorted(graph.inputs(), {}, [](const Port& port) { return port.declaration.position; }) &&
        (graph.inputs().empty() || graph.inputs().front().declaration.position >= 0)) {
      sort_by_position(entries);
    }
    put_entries(entries, protos);
  }

  void put_node(const Node& node, onnx::NodeProto& proto) {
    put_annotations(node.annotations, proto);
    ONNXMILL_PUT(proto, name, names_.of(node));
    ONNXMILL_PUT(proto, op_type, node.op_type());
    ONNXMILL_PUT(proto, domain, node.domain());
    if (node.is(Op::Unknown)) ONNXMILL_PUT(proto, overload, node.operator_name().overload);
    for (const Value* input : node.inputs()) proto.add_input(input ? names_.of(*input) : std::string_view());
    for (const Value* output : node.outputs()) proto.add_output(output ? names_.of(*output) : std::string_view());
    for (const Attribute& attribute : node.attributes()) put_attribute(attribute, *proto.add_attribute());
  }

  std::vector<Entry> ports(std::span<const Port> all) const {
    std::vector<Entry> entries;
    for (const Port& port : all) entries.push_back({&names_.of(*port.value), &port.declaration});
    return entries;
  }

  std::vector<Entry> hints(const Graph& graph) const {
    std::vector<Entry> entries;
    const auto add = [&](const Value* value) {
      if (value && value->hint) entries.push_back({&names_.of(*value), value->hint.get()});
    };
    for (const Port& port : graph.inputs()) add(port.value);
    for (const Value* value : graph.initializers()) add(value->is_graph_input() ? nullptr : value);
    for (const Node& node : graph) std::ranges::for_each(node.outputs(), add);
    for (const auto& [name, declaration] : graph.stray_hints) entries.push_back({&name, &declaration});
    sort_by_position(entries);
    return entries;
  }

  Names names_;
  PlaceTensor place_;
};

}  // namespace

std::string encode_model(const Model& model, const PlaceTensor& place) {
  google::protobuf::Arena arena;
  auto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  Encoder(Names(model), place).put_model(model, proto);
  if (proto.ByteSizeLong() > kMaxMessageBytes) throw ModelError("even without its weights the model exceeds 2 GiB");
  return proto.SerializeAsString();
}

void encode(const Attribute& attribute, onnx::AttributeProto& proto) {
  Encoder({}, [](const Tensor&, TensorRole) { return Placement(); }).put_attribute(attribute, proto);
  proto.set_type(static_cast<onnx::AttributeProto::AttributeType>(attribute.type()));
  // libonnx's inference asks whether these are present.
  if (const auto* number = attribute.get<int64_t>()) proto.set_i(*number);
  if (const auto* number = attribute.get<float>()) proto.set_f(*number);
}

}  // namespace onnxmill
