#include "io/text.h"

#include <onnx/defs/parser.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <limits>

#include "io/codec.h"
#include "support/error.h"

namespace onnxmill {
namespace {

/// Makes ONNX text safe for libonnx's parser, which recurses at each bracket without a limit, and which takes a number
/// that underflows for an error unless it is exact.
class TextPreparer {
 public:
  /// A graph without a name gets one.
  explicit TextPreparer(std::string_view text) : size_(text.size()), rest_(text) {
    while (!rest_.empty()) {
      take(pop_token());
      const auto [prepared, original] = shifts_.back();
      if (prepared_.size() - prepared != offset() - original) shifts_.emplace_back(prepared_.size(), offset());
    }
  }

  const std::string& text() const { return prepared_; }

  size_t original_offset(size_t prepared_offset) const {
    const auto [prepared, original] = *std::prev(std::ranges::upper_bound(shifts_, prepared_offset, {}, &Shift::first));
    return std::min(size_, original + prepared_offset - prepared);
  }

 private:
  /// From an offset in the prepared text on, and one in the original, the two run alike.
  using Shift = std::pair<size_t, size_t>;

  size_t offset() const { return size_ - rest_.size(); }
  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
  static bool is_in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

  /// A string, a comment, a word, a number without its sign, or any other one character.
  std::string_view pop_token() {
    const char first = rest_.front();
    const auto continues_number = [&](size_t at) {
      return rest_[at] == '.' || (rest_[at] == '-' && (rest_[at - 1] == 'e' || rest_[at - 1] == 'E'));
    };
    size_t end = 1;
    if (first == '#') {
      end = rest_.find('\n');
    } else if (first == '"') {
      while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
      ++end;
    } else if (is_in_word(first)) {
      while (end < rest_.size() && (is_in_word(rest_[end]) || (is_digit(first) && continues_number(end)))) ++end;
    }
    const std::string_view token = rest_.substr(0, end);
    rest_.remove_prefix(token.size());
    return token;
  }

  void take(std::string_view token) {
    constexpr int kMaxOpenBrackets = 64;
    const char first = token.front();
    if (first == '(' && !std::exchange(has_graph_, true) && (previous_ == ' ' || previous_ == '>')) prepared_ += "g";
    if (is_digit(first)) {
      in_elements_&& has_doubles_ ? append_number(token, std::strtod) : append_number(token, std::strtof);
    } else {
      prepared_ += token;
    }
    if (first == '#' || std::isspace(static_cast<unsigned char>(first)) != 0) return;

    if (first == ')' || first == '}') --open_brackets_;
    if ((first == '(' || first == '{') && ++open_brackets_ > kMaxOpenBrackets) {
      throw ModelError("its brackets are nested more than {} deep", kMaxOpenBrackets);
    }
    // A word after a type is a name, even if it is spelled like a type.
    if (std::isalpha(static_cast<unsigned char>(first)) != 0 && !is_in_word(previous_) && previous_ != ']' &&
        onnx::PrimitiveTypeNameMap::IsTypeName(std::string(token))) {
      has_doubles_ = token == "double" || token == "complex128";
    }
    if (first == '{' || first == '}' || first == '=') in_elements_ = first == '{';
    previous_ = first;
  }

  template <class Float>
  void append_number(std::string_view token, Float (*read)(const char*, char**)) {
    const std::string digits(token);
    char* end = nullptr;
    const Float number = read(digits.c_str(), &end);
    const bool may_underflow =
        *end == '\0' && digits.find_first_of(".-") != std::string::npos && number <= std::numeric_limits<Float>::min();
    prepared_ += may_underflow ? exact_digits(number) : digits;
  }

  size_t size_;
  std::string_view rest_;
  std::string prepared_;
  std::vector<Shift> shifts_ = {{0, 0}};
  bool has_graph_ = false;
  char previous_ = ' ';  ///< How the last token began.
  int open_brackets_ = 0;
  bool has_doubles_ = false;  ///< Of the last type that was named.
  bool in_elements_ = false;  ///< Between the braces of a tensor.
};

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  return text.substr(0, 300);
}

/// Tells where it stopped.
class TextParser : public onnx::OnnxParser {
 public:
  using OnnxParser::OnnxParser;

  /// Gives the problem, or nothing.
  std::string read(onnx::ModelProto& proto) {
    try {
      return Parse(proto).ErrorMessage();
    } catch (const std::logic_error& error) {
      return fmt::format("a number is out of range ({})", error.what());
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  size_t offset() const { return static_cast<size_t>(next_ - start_); }
};

void import_if_missing(onnx::ModelProto& proto, const std::string& domain, int64_t version) {
  const auto is_it = [&](const onnx::OperatorSetIdProto& import) {
    return import.domain() == domain || (is_default_domain(import.domain()) && is_default_domain(domain));
  };
  if (std::ranges::any_of(proto.opset_import(), is_it)) return;
  onnx::OperatorSetIdProto& import = *proto.add_opset_import();
  import.set_domain(domain);
  import.set_version(version);
}

}  // namespace

bool is_text_path(const std::filesystem::path& path) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(path.extension().string(), std::string_view(".onnxtxt"), {}, lower, lower);
}

std::string text_to_message(std::string_view text) {
  const TextPreparer prepared(text);
  onnx::ModelProto proto;
  const std::string problem = TextParser(prepared.text().c_str()).read(proto);
  if (!problem.empty()) throw ModelError("not valid ONNX text: {}", on_one_line(problem));
  return proto.SerializeAsString();
}

std::unique_ptr<Model> parse_model(std::string_view text) { return decode_model(text_to_message(text), nullptr); }

Fragment parse_fragment(std::string_view text, int opset) {
  constexpr int kIrVersion = 10;
  const TextPreparer prepared(text);
  TextParser parser(prepared.text().c_str());
  onnx::ModelProto proto;
  if (const std::string problem = parser.read(proto); !problem.empty()) {
    const size_t offset = prepared.original_offset(parser.offset());
    if (text.substr(offset).starts_with('(') && problem.contains("character )"))
      throw TextError(offset, "calls cannot be nested; give each node's result a name");
    throw TextError(offset, on_one_line(problem.substr(problem.rfind('\n') + 1)));  // The lines before say where.
  }
  const int stated = proto.opset_import_size();
  import_if_missing(proto, "", opset);
  for (const onnx::NodeProto& node : proto.graph().node()) import_if_missing(proto, node.domain(), 1);
  proto.set_ir_version(std::max<int64_t>(proto.ir_version(), kIrVersion));
  auto model = decode_model(proto.SerializeAsString(), nullptr, References::Anywhere);
  std::vector imports(model->opset_imports.begin(), model->opset_imports.begin() + stated);
  return {std::move(model), std::move(imports)};
}

}  // namespace onnxmill
