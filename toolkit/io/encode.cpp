#include <onnx/onnx_pb.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "io/codec.h"
#include "io/fields.h"
#include "io/names.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace onnxmill {
namespace {

/// A guess that spares most models the growing of their buffer.
constexpr size_t kUsualBytesPerNode = 512;

/// An entry of one of a graph's lists of ValueInfoProto.
struct Entry {
  const std::string* name;
  const Declaration* declaration;
};

void put_entries(FieldWriter& outer, int number, const std::vector<Entry>& entries) {
  using Proto = onnx::ValueInfoProto;
  for (const auto& [name, declaration] : entries) {
    outer.put_message(number, declaration->annotations.unmodeled, [&](FieldWriter& out) {
      out.put_text(Proto::kNameFieldNumber, *name);
      const Type& type = declaration->type;
      if (type.kind != Type::Kind::Unknown || !type.unmodeled.empty()) put_type(out, Proto::kTypeFieldNumber, type);
      out.put_text(Proto::kDocStringFieldNumber, declaration->annotations.doc);
      put_metadata<Proto>(out, declaration->annotations);
    });
  }
}

void sort_by_position(std::vector<Entry>& entries) {
  std::ranges::stable_sort(entries, {}, [](Entry entry) { return static_cast<unsigned>(entry.declaration->position); });
}

void put_imports(FieldWriter& outer, int number, const std::vector<OpsetImport>& imports) {
  for (const OpsetImport& entry : imports) {
    outer.put_message(number, entry.unmodeled, [&](FieldWriter& out) {
      out.put_text(onnx::OperatorSetIdProto::kDomainFieldNumber, entry.domain);
      out.put_nonzero(onnx::OperatorSetIdProto::kVersionFieldNumber, entry.version);
    });
  }
}

class Encoder {
 public:
  Encoder(Names names, PlaceTensor place) : names_(std::move(names)), place_(std::move(place)) {}

  void put_model(FieldWriter& out, const Model& model) {
    using Proto = onnx::ModelProto;
    out.put_nonzero(Proto::kIrVersionFieldNumber, model.ir_version);
    out.put_text(Proto::kProducerNameFieldNumber, model.producer_name);
    out.put_text(Proto::kProducerVersionFieldNumber, model.producer_version);
    out.put_text(Proto::kDocStringFieldNumber, model.annotations.doc);
    put_graph(out, Proto::kGraphFieldNumber, model.graph());
    put_imports(out, Proto::kOpsetImportFieldNumber, model.opset_imports);
    put_metadata<Proto>(out, model.annotations);
    for (const Function* function : model.functions()) put_function(out, Proto::kFunctionsFieldNumber, *function);
  }

  void put_attribute_fields(FieldWriter& out, const Attribute& attribute) {
    using Proto = onnx::AttributeProto;
    out.put_text(Proto::kNameFieldNumber, attribute.name);
    put_value(out, attribute);
    out.put_text(Proto::kDocStringFieldNumber, attribute.doc);
    if (!attribute.type_implied) out.put_nonzero(Proto::kTypeFieldNumber, static_cast<int64_t>(attribute.type()));
    out.put_text(Proto::kRefAttrNameFieldNumber, attribute.reference);
  }

 private:
  void put_attributes(FieldWriter& outer, int number, std::span<const Attribute> attributes) {
    for (const Attribute& attribute : attributes) {
      outer.put_message(number, attribute.unmodeled, [&](FieldWriter& out) { put_attribute_fields(out, attribute); });
    }
  }

  void put_value(FieldWriter& out, const Attribute& attribute) {
    using A = onnx::AttributeProto;
    const bool stated = !attribute.value_implied;
    const Overloaded put_one{
        [&](int field, float number) { stated || number != 0 ? out.put_float(field, number) : void(); },
        [&](int field, int64_t number) { stated || number != 0 ? out.put_varint(field, number) : void(); },
        [&](int field, const std::string& text) { stated || !text.empty() ? out.put_bytes(field, text) : void(); },
        [&](int field, const Tensor& tensor) {
          put_tensor(out, field, tensor, tensor.notes().name, place_(tensor, TensorRole::Attribute));
        },
        [&](int field, const Graph* graph) { put_graph(out, field, *graph); },
        [&](int field, const SparseTensor& tensor) {
          put_sparse_tensor(out, field, tensor, tensor.values.notes().name, place_);
        },
        [&](int field, const Type& type) { put_type(out, field, type); },
    };
    const auto put_all = [&](int field, const auto& items) {
      for (const auto& item : items) put_one(field, item);
    };
    const Overloaded put_alternative{
        [](std::monostate) {},
        [&](float number) { put_one(A::kFFieldNumber, number); },
        [&](int64_t number) { put_one(A::kIFieldNumber, number); },
        [&](const std::string& text) { put_one(A::kSFieldNumber, text); },
        [&](const Tensor& tensor) { put_one(A::kTFieldNumber, tensor); },
        [&](const Graph* graph) { put_one(A::kGFieldNumber, graph); },
        [&](const SparseTensor& tensor) { put_one(A::kSparseTensorFieldNumber, tensor); },
        [&](const Type& type) { put_one(A::kTpFieldNumber, type); },
        [&](const std::vector<float>& numbers) {
          for (const float number : numbers) out.put_float(A::kFloatsFieldNumber, number);
        },
        [&](const Ints& numbers) {
          for (const int64_t number : numbers) out.put_varint(A::kIntsFieldNumber, number);
        },
        [&](const std::vector<std::string>& texts) {
          for (const std::string& text : texts) out.put_bytes(A::kStringsFieldNumber, text);
        },
        [&](const std::vector<Tensor>& tensors) { put_all(A::kTensorsFieldNumber, tensors); },
        [&](const std::vector<Graph*>& graphs) { put_all(A::kGraphsFieldNumber, graphs); },
        [&](const std::vector<SparseTensor>& tensors) { put_all(A::kSparseTensorsFieldNumber, tensors); },
        [&](const std::vector<Type>& types) { put_all(A::kTypeProtosFieldNumber, types); },
    };
    std::visit(put_alternative, attribute.value);
  }

  void put_function(FieldWriter& outer, int number, const Function& function) {
    using Proto = onnx::FunctionProto;
    const Graph& body = *function.body;
    outer.put_message(number, function.annotations.unmodeled, [&](FieldWriter& out) {
      out.put_text(Proto::kNameFieldNumber, function.id.type);
      for (const Port& port : body.inputs()) out.put_bytes(Proto::kInputFieldNumber, names_.of(*port.value));
      for (const Port& port : body.outputs()) out.put_bytes(Proto::kOutputFieldNumber, names_.of(*port.value));
      for (const std::string& name : function.required_attributes) out.put_bytes(Proto::kAttributeFieldNumber, name);
      for (const Node& node : body) put_node(out, Proto::kNodeFieldNumber, node);
      out.put_text(Proto::kDocStringFieldNumber, function.annotations.doc);
      put_imports(out, Proto::kOpsetImportFieldNumber, function.opset_imports);
      out.put_text(Proto::kDomainFieldNumber, function.id.domain);
      put_attributes(out, Proto::kAttributeProtoFieldNumber, function.attribute_defaults);
      put_entries(out, Proto::kValueInfoFieldNumber, hints(body));
      out.put_text(Proto::kOverloadFieldNumber, function.id.overload);
      put_metadata<Proto>(out, function.annotations);
    });
  }

  void put_graph(FieldWriter& outer, int number, const Graph& graph) {
    using Proto = onnx::GraphProto;
    const std::vector<Value*> initializers = graph.initializers();
    outer.put_message(number, graph.annotations.unmodeled, [&](FieldWriter& out) {
      for (const Node& node : graph) put_node(out, Proto::kNodeFieldNumber, node);
      out.put_text(Proto::kNameFieldNumber, graph.name);
      for (const Value* value : initializers) {
        if (const Tensor* tensor = value->initializer()) {
          const Placement placement = place_(*tensor, TensorRole::Initializer);
          put_tensor(out, Proto::kInitializerFieldNumber, *tensor, names_.of(*value), placement);
        }
      }
      out.put_text(Proto::kDocStringFieldNumber, graph.annotations.doc);
      std::deque<Declaration> listings;
      put_entries(out, Proto::kInputFieldNumber,
                  graph.model().ir_version < 4 ? inputs_and_initializers(graph, listings) : ports(graph.inputs()));
      put_entries(out, Proto::kOutputFieldNumber, ports(graph.outputs()));
      put_entries(out, Proto::kValueInfoFieldNumber, hints(graph));
      for (const Value* value : initializers) {
        if (const SparseTensor* tensor = value->sparse_initializer()) {
          put_sparse_tensor(out, Proto::kSparseInitializerFieldNumber, *tensor, names_.of(*value), place_);
        }
      }
      put_metadata<Proto>(out, graph.annotations);
    });
  }

  void put_node(FieldWriter& outer, int number, const Node& node) {
    using Proto = onnx::NodeProto;
    const auto name_of = [&](const Value* value) { return value ? names_.of(*value) : std::string_view(); };
    outer.put_message(number, node.annotations.unmodeled, [&](FieldWriter& out) {
      for (const Value* input : node.inputs()) out.put_bytes(Proto::kInputFieldNumber, name_of(input));
      for (const Value* output : node.outputs()) out.put_bytes(Proto::kOutputFieldNumber, name_of(output));
      out.put_text(Proto::kNameFieldNumber, names_.of(node));
      out.put_text(Proto::kOpTypeFieldNumber, node.op_type());
      put_attributes(out, Proto::kAttributeFieldNumber, node.attributes());
      out.put_text(Proto::kDocStringFieldNumber, node.annotations.doc);
      out.put_text(Proto::kDomainFieldNumber, node.domain());
      if (node.is(Op::Unknown)) out.put_text(Proto::kOverloadFieldNumber, node.operator_name().overload);
      put_metadata<Proto>(out, node.annotations);
    });
  }

  /// The list of inputs below IR version 4. Its entries for initializers point into `declarations`.
  std::vector<Entry> inputs_and_initializers(const Graph& graph, std::deque<Declaration>& declarations) const {
    std::vector<Entry> entries = ports(graph.inputs());
    const std::unordered_map<const Value*, std::optional<Declaration>> as_read(graph.listed_initializers.begin(),
                                                                               graph.listed_initializers.end());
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
    return entries;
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

GappedMessage encode_model(const Model& model, const PlaceTensor& place) {
  GappedMessage message;
  message.bytes.reserve(model.graph().node_count() * kUsualBytesPerNode);
  Encoder encoder(Names(model), place);
  FieldWriter::write(message, model.annotations.unmodeled, [&](FieldWriter& out) { encoder.put_model(out, model); });
  if (message.bytes.size() > kMaxMessageBytes) throw ModelError("even without its weights the model exceeds 2 GiB");
  return message;
}

void encode(const Attribute& attribute, onnx::AttributeProto& proto) {
  GappedMessage message;
  Encoder encoder({}, [](const Tensor&, TensorRole) { return Placement(); });
  FieldWriter::write(message, attribute.unmodeled,
                     [&](FieldWriter& out) { encoder.put_attribute_fields(out, attribute); });
  Encoded{message.bytes}.parse_into(proto);
  proto.set_type(static_cast<onnx::AttributeProto::AttributeType>(attribute.type()));
  // libonnx's inference asks whether these are present.
  if (const auto* number = attribute.get<int64_t>()) proto.set_i(*number);
  if (const auto* number = attribute.get<float>()) proto.set_f(*number);
}

}  // namespace onnxmill
