#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "support/embedded_file.h"
#include "support/yaml.h"

namespace onnxmill {

/// The text of a pipeline or a target, and where it came from.
struct Document {
  std::string name;            ///< For messages.
  std::string identity;        ///< The same however it was reached.
  std::filesystem::path file;  ///< Empty if it is built in.
  std::string bytes;
};

/// The built-in NAME.yaml, or else a file relative to `folder`. `kind` is for messages. Throws UsageError, without a
/// position.
Document open_document(std::string_view kind, std::span<const EmbeddedFile> builtins, const std::string& name,
                       const std::filesystem::path& folder);
/// The same for one that another document names. Throws YamlError.
Document open_document(std::string_view kind, std::span<const EmbeddedFile> builtins, const Yaml& name,
                       const std::filesystem::path& folder);

}  // namespace onnxmill
