#pragma once

#include <string_view>

#include "support/yaml.h"
#include "support/yaml_limits.h"

namespace onnxmill {

/// Reads a file's bytes as one document, with aliases and merge keys resolved. Throws YamlError.
Yaml parse_yaml(std::string_view bytes, std::string_view file, YamlSize& size);
/// The same for a value on the command line, all of which is at `where`.
Yaml parse_inline_yaml(std::string_view text, std::string_view where);

}  // namespace onnxmill
