#include "pipeline/builtin.h"

#include <algorithm>

#include "support/embedded_file.h"
#include "support/text.h"

namespace onnxmill {

std::string BuiltinPipeline::summary() const {
  std::string comment;
  for (const std::string& line : split(yaml, '\n')) {
    if (!line.starts_with('#')) break;
    comment.append(trimmed(std::string_view(line).substr(1))).append(" ");
  }
  const size_t stop = comment.find(". ");
  return std::string(trimmed(stop == std::string::npos ? comment : comment.substr(0, stop + 1)));
}

std::span<const BuiltinPipeline> builtin_pipelines() {
  static const std::vector<BuiltinPipeline> pipelines = [] {
    std::vector<BuiltinPipeline> all;
    for (const EmbeddedFile& file : pipeline_files()) all.push_back({file.stem(), file.text});
    return all;
  }();
  return pipelines;
}

const BuiltinPipeline* find_builtin_pipeline(std::string_view name) {
  const auto all = builtin_pipelines();
  const auto found = std::ranges::find(all, name, &BuiltinPipeline::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace onnxmill
