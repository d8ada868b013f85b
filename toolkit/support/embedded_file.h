#pragma once

#include <span>
#include <string_view>

namespace onnxmill {

/// A text file that cmake/EmbedFiles.cmake compiled in.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;

  std::string_view stem() const { return name.substr(0, name.rfind('.')); }
};

/// Those of `pipelines/`.
std::span<const EmbeddedFile> pipeline_files();
/// Those of `targets/`.
std::span<const EmbeddedFile> target_files();
/// Those of `toolkit/report/page/`.
std::span<const EmbeddedFile> page_files();

}  // namespace onnxmill
