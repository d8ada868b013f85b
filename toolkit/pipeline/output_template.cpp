#include "pipeline/output_template.h"

#include <array>
#include <ranges>
#include <string_view>

#include <algorithm>
#include "support/error.h"
#include "support/yaml.h"

namespace onnxmill {
namespace {

constexpr std::array<std::string_view, 3> kPlaceholders = {"{dir}", "{stem}", "{name}"};

std::string fill_in(std::string_view text, const std::filesystem::path& input) {
  std::string filled;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    const std::string_view placeholder = text.substr(open, close == std::string_view::npos ? close : close + 1 - open);
    filled += text.substr(0, open);
    if (placeholder == "{dir}") {
      filled += input.parent_path().native();
    } else if (placeholder == "{stem}") {
      filled += input.stem().native();
    } else if (placeholder == "{name}") {
      filled += input.filename().native();
    } else {
      throw UsageError("unknown placeholder {} in the output{}", placeholder, alternatives(placeholder, kPlaceholders));
    }
    text.remove_prefix(open + placeholder.size());
  }
  return filled.append(text);
}

}  // namespace

OutputTemplate::OutputTemplate(std::string text) : text_(std::move(text)) {
  const std::filesystem::path path = text_;
  if (path.is_absolute() || std::ranges::contains(path, "..")) {
    throw UsageError("the output \"{}\" must be a relative path that stays inside the output directory", text_);
  }
  if (path.filename().empty() || path.filename() == "." || text_.ends_with("{dir}")) {
    throw UsageError("the output \"{}\" must end in a file name, such as {{stem}}.onnx", text_);
  }
  if (*expand("model.onnx").begin() == ".onnxmill") {
    throw UsageError("the output \"{}\" is in .onnxmill, which holds the tool's own files", text_);
  }
}

std::filesystem::path OutputTemplate::expand(const std::filesystem::path& relative_input) const {
  std::filesystem::path output;
  for (const auto& name : std::filesystem::path(fill_in(text_, relative_input)).relative_path()) {
    // The stem of "...onnx" would otherwise lead out of the output directory.
    if (name != ".") output /= name == ".." ? "__" : name;
  }
  return output;
}

}  // namespace onnxmill
