#include "io/text.h"

#include <onnx/defs/parser.h>
#include <onnx/defs/printer.h>

#include <algorithm>
#include <locale>
#include <sstream>

#include "io/codec.h"
#include "io/text_codec.h"
#include "support/error.h"

namespace onnxmill {
namespace {

/// Prints the fewest digits that read back as the same number, where libonnx would print six.
class ExactDigits : public std::num_put<char> {
 public:
  /// A stream widens floats to doubles, so a number can be taken for a float only if the model has no doubles.
  explicit ExactDigits(bool only_floats) : only_floats_(only_floats) {}

 protected:
  using std::num_put<char>::do_put;
  iter_type do_put(iter_type out, std::ios_base& /*stream*/, char /*fill*/, double number) const override {
    std::string digits = only_floats_ ? fmt::to_string(static_cast<float>(number)) : fmt::to_string(number);
    if (digits.find_first_not_of("-0123456789") == std::string::npos) digits += ".0";
    return std::ranges::copy(digits, out).out;
  }

 private:
  bool only_floats_;
};

// libonnx parses tensors of every type, but prints only those of the classic ones. Each of the others is therefore
// printed as the classic type whose field it shares, with its own type hidden in an extra, negative dimension.
constexpr int64_t kDisguiseBase = -7'000'000;

std::optional<ElementType> disguise_for(ElementType type) {
  if (type == ElementType::Complex64) return ElementType::Float32;
  if (type == ElementType::Complex128) return ElementType::Float64;
  if (type == ElementType::Float16 || type >= ElementType::BFloat16) return ElementType::Int32;
  return std::nullopt;
}

void disguise(onnx::TensorProto& tensor) {
  const auto stand_in = disguise_for(static_cast<ElementType>(tensor.data_type()));
  if (!stand_in) return;
  tensor.add_dims(kDisguiseBase - tensor.data_type());
  std::ranges::rotate(*tensor.mutable_dims(), tensor.mutable_dims()->end() - 1);
  tensor.set_data_type(static_cast<int32_t>(*stand_in));
}

void disguise(onnx::GraphProto& graph);

void disguise(onnx::AttributeProto& attribute) {
  if (attribute.has_t()) disguise(*attribute.mutable_t());
  if (attribute.has_g()) disguise(*attribute.mutable_g());
  for (auto& tensor : *attribute.mutable_tensors()) disguise(tensor);
  for (auto& graph : *attribute.mutable_graphs()) disguise(graph);
}

void disguise(onnx::NodeProto& node) {
  for (auto& attribute : *node.mutable_attribute()) disguise(attribute);
}

void disguise(onnx::GraphProto& graph) {
  for (auto& tensor : *graph.mutable_initializer()) disguise(tensor);
  for (auto& node : *graph.mutable_node()) disguise(node);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  if (!text.contains(from)) return;
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  text = result.append(text, done);
}

void undo_disguises(std::string& text) {
  for (int number = 1; const auto type = element_type_from(number); ++number) {
    const auto stand_in = disguise_for(*type);
    if (!stand_in) continue;
    const std::string printed = fmt::format("{}[{}", name_of(*stand_in), kDisguiseBase - number);
    replace_all(text, printed + ",", fmt::format("{}[", name_of(*type)));
    replace_all(text, printed + "]", name_of(*type));
  }
}

/// libonnx's parser recurses at each bracket, without a limit of its own.
void check_brackets(std::string_view text) {
  constexpr int kMaxOpenBrackets = 64;
  int open = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == '#') {
      at = std::min(text.find('\n', at), text.size());
    } else if (letter == ')' || letter == '}') {
      --open;
    } else if ((letter == '(' || letter == '{') && ++open > kMaxOpenBrackets) {
      throw ModelError("its brackets are nested more than {} deep", kMaxOpenBrackets);
    }
  }
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  return text.substr(0, 300);
}

}  // namespace

bool is_text_path(const std::filesystem::path& path) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(path.extension().string(), std::string_view(".onnxtxt"), {}, lower, lower);
}

std::string text_to_message(std::string_view text) {
  check_brackets(text);
  const std::string terminated(text);
  onnx::ModelProto proto;
  std::string problem;
  try {
    onnx::OnnxParser parser(terminated.c_str());
    if (const auto status = parser.Parse(proto); !status.IsOK()) problem = status.ErrorMessage();
  } catch (const std::logic_error& error) {
    problem = fmt::format("a number is out of range ({})", error.what());
  } catch (const std::runtime_error& error) {
    problem = error.what();
  }
  if (!problem.empty()) throw ModelError("not valid ONNX text: {}", on_one_line(problem));
  return proto.SerializeAsString();
}

std::unique_ptr<Model> parse_model(std::string_view text) { return decode_model(text_to_message(text), nullptr); }

std::string print_model(const Model& model) {
  bool only_floats = true;
  const auto place = [&](const Tensor& tensor, TensorRole role) {
    if (role == TensorRole::SparsePart) throw ModelError("ONNX text cannot hold sparse tensors; write it as .onnx");
    only_floats &= tensor.type() != ElementType::Float64 && tensor.type() != ElementType::Complex128;
    return Placement{Placement::Kind::TypedField};
  };
  onnx::ModelProto proto;
  if (!proto.ParseFromString(encode_model(model, place).bytes))
    throw ModelError("the model is nested too deeply to print");
  disguise(*proto.mutable_graph());
  for (auto& function : *proto.mutable_functions()) {
    for (auto& node : *function.mutable_node()) disguise(node);
    for (auto& attribute : *function.mutable_attribute_proto()) disguise(attribute);
  }

  std::ostringstream stream;
  stream.imbue(std::locale(std::locale::classic(), new ExactDigits(only_floats)));  // The locale owns its facets.
  stream << proto << '\n';
  std::string text = std::move(stream).str();
  undo_disguises(text);
  return text;
}

}  // namespace onnxmill
