// The layout is that of libonnx's printer, which is not used because it rounds numbers, and leaves out the elements of
// most tensor types and the defaults of functions' attributes.
#include <onnx/defs/printer.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <concepts>
#include <limits>
#include <ranges>
#include <utility>

#include "io/codec.h"
#include "io/text.h"
#include "support/error.h"

namespace onnxmill {
namespace {

template <class Float>
std::string digits_of(Float number) {
  constexpr int kLongestExpansion = 767;
  const bool underflows = std::abs(number) <= std::numeric_limits<Float>::min();
  std::string digits = underflows ? fmt::format("{:.{}g}", double{number}, kLongestExpansion) : fmt::to_string(number);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

[[noreturn]] void refuse_as_text(std::string_view what) {
  throw ModelError("ONNX text cannot hold {}; write it as .onnx", what);
}

/// A string that goes without quotes if it can.
struct Identifier {
  std::string_view name;

  bool is_plain() const { return as_plain() == name; }
  std::string as_plain() const {
    std::string plain(name);
    std::ranges::replace_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return plain.empty() || (plain[0] >= '0' && plain[0] <= '9') ? '_' + plain : plain;
  }
};

class TextPrinter {
 public:
  std::string text;

  void put(const onnx::ModelProto& model) {
    if (model.training_info_size() > 0) refuse_as_text("training graphs");
    put_all("<\n   ir_version: ", model.ir_version(), ",\n   opset_import: ");
    put_list("[", ", ", "]", model.opset_import());
    if (model.has_producer_name()) put_all(",\n   producer_name: ", model.producer_name());
    if (model.has_producer_version()) put_all(",\n   producer_version: ", model.producer_version());
    if (model.has_domain()) put_all(",\n   domain: ", model.domain());
    if (model.has_model_version()) put_all(",\n   model_version: ", model.model_version());
    if (model.has_doc_string()) put_all(",\n   doc_string: ", model.doc_string());
    if (model.metadata_props_size() > 0) put_list(",\n   metadata_props: [", ", ", "]", model.metadata_props());
    put_all("\n>\n", model.graph());
    for (const auto& function : model.functions()) put_all("\n", function);
    put("\n");
  }

 private:
  void put_all(const auto&... parts) { (put(parts), ...); }

  void put_list(const char* open, const char* separator, const char* close, const auto& items) {
    put(open);
    for (const char* before = ""; const auto& item : items) put_all(std::exchange(before, separator), item);
    put(close);
  }

  void put_names(const char* open, const char* close, const auto& names) {
    put_list(open, ", ", close,
             names | std::views::transform([](const std::string& name) { return Identifier{name}; }));
  }

  /// Literals are syntax, and strings are the model's, which get quotes.
  void put(const char* syntax) { text += syntax; }
  void put(const std::string& string) {
    text += '"';
    for (const char letter : string) text.append(letter == '\\' || letter == '"' ? 1 : 0, '\\') += letter;
    text += '"';
  }

  void put(Identifier id) { id.is_plain() ? void(text += id.name) : put(std::string(id.name)); }
  void put(std::integral auto number) { text += fmt::to_string(number); }
  void put(std::floating_point auto number) { text += digits_of(number); }
  void put(const onnx::OperatorSetIdProto& opset) { put_all(opset.domain(), " : ", opset.version()); }
  void put(const onnx::StringStringEntryProto& entry) { put_all(entry.key(), ": ", entry.value()); }
  void put(const onnx::TypeProto& type) { text += onnx::ProtoToString(type); }
  void put(const onnx::ValueInfoProto& value) { put_all(value.type(), " ", Identifier{value.name()}); }

  void put(const onnx::TensorProto& tensor, bool is_initializer = false) {
    text += name_of(static_cast<ElementType>(tensor.data_type()));
    if (tensor.dims_size() > 0) put_list("[", ",", "]", tensor.dims());
    // The parser takes no quoted name at the start of an attribute's value, and nothing refers to that name.
    if (const Identifier name{tensor.name()}; is_initializer || name.is_plain()) put_all(" ", name);
    if (is_initializer) put(" = ");
    if (tensor.data_type() == onnx::TensorProto::STRING) return put_list("{", ", ", "}", tensor.string_data());
    put(" {");
    // The encoder has filled one of these.
    [&](const auto&... fields) { (put_list("", ",", "", fields), ...); }(
        tensor.float_data(), tensor.double_data(), tensor.int32_data(), tensor.int64_data(), tensor.uint64_data());
    put("}");
  }

  void put(const onnx::AttributeProto& attribute) {
    using Proto = onnx::AttributeProto;
    put_all(attribute.name().c_str(), ": ", onnx::AttributeTypeNameMap::ToString(attribute.type()).c_str(), " = ");
    if (attribute.has_ref_attr_name()) return put_all("@", Identifier{attribute.ref_attr_name()});
    switch (attribute.type()) {
      case Proto::INT: return put(attribute.i());
      case Proto::FLOAT: return put(attribute.f());
      case Proto::STRING: return put(attribute.s());
      case Proto::TENSOR: return put(attribute.t());
      case Proto::TYPE_PROTO: return put(attribute.tp());
      case Proto::INTS: return put_list("[", ", ", "]", attribute.ints());
      case Proto::FLOATS: return put_list("[", ", ", "]", attribute.floats());
      case Proto::STRINGS: return put_list("[", ", ", "]", attribute.strings());
      case Proto::GRAPH:
        indent_ += kStep;
        put(attribute.g());
        indent_ -= kStep;
        return;
      default:
        refuse_as_text(fmt::format(R"(the attribute "{}", whose type is {})", attribute.name(),
                                   Proto::AttributeType_Name(attribute.type())));
    }
  }

  void put(const onnx::NodeProto& node) {
    text.append(indent_, ' ');
    if (node.has_name()) put_all("[", Identifier{node.name()}, "] ");
    put_names("", " = ", node.output());
    text += node.domain() + (node.domain().empty() ? "" : ".") + node.op_type() + (node.overload().empty() ? "" : ":") +
            node.overload();
    const bool has_graph = std::ranges::any_of(node.attribute(), &onnx::AttributeProto::has_g);
    if (!has_graph && node.attribute_size() > 0) put_list(" <", ", ", ">", node.attribute());
    put_names(" (", ")", node.input());
    if (has_graph) put_list(" <", ", ", ">", node.attribute());
    put("\n");
  }

  void put(const onnx::NodeList& nodes) {
    put_list("{\n", "", "", nodes);
    text.append(indent_ - kStep, ' ') += '}';
  }

  void put(const onnx::GraphProto& graph) {
    const Identifier name{graph.name()};
    indent_ > kStep ? void(text += name.as_plain()) : put(name);  // A subgraph's name cannot be quoted.
    put_list(" (", ", ", ") => ", graph.input());
    put_list("(", ", ", ") ", graph.output());
    if (graph.initializer_size() + graph.value_info_size() > 0) {
      text.append("\n").append(indent_, ' ') += '<';
      const char* before = "";
      for (const auto& tensor : graph.initializer()) {
        put(std::exchange(before, ", "));
        put(tensor, /*is_initializer=*/true);
      }
      put_list(graph.value_info().empty() ? "" : before, ", ", ">\n", graph.value_info());
    }
    put(graph.node());
  }

  void put(const onnx::FunctionProto& function) {
    put_all("<\n  domain: ", function.domain());
    if (!function.overload().empty()) put_all(",\n  overload: ", function.overload());
    put_list(",\n  opset_import: [", ",", "]\n>\n", function.opset_import());
    put_all(Identifier{function.name()}, " ");
    if (function.attribute_size() + function.attribute_proto_size() > 0) {
      const char* before = "<";
      for (const std::string& name : function.attribute()) put_all(std::exchange(before, ","), Identifier{name});
      for (const auto& fallback : function.attribute_proto()) put_all(std::exchange(before, ","), fallback);
      put(">");
    }
    put_names("(", ") => ", function.input());
    put_names("(", ")\n", function.output());
    put(function.node());
  }

  static constexpr size_t kStep = 3;
  size_t indent_ = kStep;
};

}  // namespace

std::string exact_digits(float number) { return digits_of(number); }
std::string exact_digits(double number) { return digits_of(number); }

std::string print_model(const Model& model) {
  const auto place = [](const Tensor& /*tensor*/, TensorRole role) {
    if (role == TensorRole::SparsePart) refuse_as_text("sparse tensors");
    return Placement{Placement::Kind::TypedField};
  };
  onnx::ModelProto proto;
  if (!proto.ParseFromString(encode_model(model, place).bytes))
    throw ModelError("the model is nested too deeply to print");
  TextPrinter printer;
  printer.put(proto);
  return std::move(printer.text);
}

}  // namespace onnxmill
