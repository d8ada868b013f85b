// The ONNX text format.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "support/error.h"

namespace onnxmill {

/// Whether the name ends in `.onnxtxt`, in any letter case.
bool is_text_path(const std::filesystem::path& path);

/// Throws ModelError.
std::unique_ptr<Model> parse_model(std::string_view text);

/// A mistake in ONNX text, and how many bytes into the text it lies.
class TextError : public ModelError {
 public:
  TextError(size_t place, std::string_view message) : ModelError("{}", message), offset(place) {}

  size_t offset;
};

/// A piece of a graph, as in `(x) => (y) { y = Softmax <axis = @axis> (x) }`.
struct Fragment {
  std::unique_ptr<Model> model;
  std::vector<OpsetImport> stated_imports;  ///< Those of its header. The model also has the others that it uses.
};

/// The header and the graph's name may be left out, and attributes may be references. The default domain is at `opset`
/// unless the header has it, and other domains are at 1. Throws TextError, or ModelError if no one place is at fault.
Fragment parse_fragment(std::string_view text, int opset);

/// Numbers are printed exactly. The format has no place for most metadata, which is left out. Anything else that it
/// cannot hold is a ModelError.
std::string print_model(const Model& model);

/// Parses ONNX text into an encoded ModelProto. Throws ModelError.
std::string text_to_message(std::string_view text);

/// The fewest digits that libonnx's parser reads back as the same number. For the smallest numbers that is all of them.
std::string exact_digits(float number);
std::string exact_digits(double number);

}  // namespace onnxmill
