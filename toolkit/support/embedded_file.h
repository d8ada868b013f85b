#pragma once

#include <span>
#include <string_view>

namespace onnxmill {

/// A text file that cmake/EmbedFiles.cmake compiled in.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

/// Those of `pipelines/`.
std::span<const EmbeddedFile> pipeline_files();
/// Those of `toolkit/report/page/`.
std::span<const EmbeddedFile> page_files();

}  // namespace onnxmill
