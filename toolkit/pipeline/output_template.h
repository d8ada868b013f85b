#pragma once

#include <filesystem>
#include <string>
#include <utility>

namespace onnxmill {

/// Where a stage puts a model, such as "opset13/{dir}/{stem}.onnx".
class OutputTemplate {
 public:
  /// Throws UsageError for an unknown placeholder, or for a path that could leave the output directory.
  explicit OutputTemplate(std::string text);

  /// The input's own place and name.
  static OutputTemplate mirror() { return OutputTemplate("{dir}/{name}"); }

  const std::string& text() const { return text_; }

  /// For "a/b/m.onnx", {dir} is "a/b", {stem} is "m" and {name} is "m.onnx". Gives a normal relative path.
  std::filesystem::path expand(const std::filesystem::path& relative_input) const;

 private:
  std::string text_;
};

}  // namespace onnxmill
