#include "support/document.h"

#include <algorithm>
#include <system_error>
#include <vector>

#include "support/descriptor.h"
#include "support/quantity.h"
#include "support/whole_file.h"
#include "support/yaml_parser.h"

namespace onnxmill {

Document open_document(std::string_view kind, std::span<const EmbeddedFile> builtins, const std::string& name,
                       const std::filesystem::path& folder) {
  if (const auto builtin = std::ranges::find(builtins, name, &EmbeddedFile::stem); builtin != builtins.end())
    return {.name = "<" + name + ">", .identity = name, .bytes = std::string(builtin->text)};

  const std::filesystem::path path = folder / name;
  std::error_code ignored;
  if (!builtins.empty() && !name.contains('/') && !name.contains('.') && !std::filesystem::exists(path, ignored)) {
    std::vector<std::string_view> names;
    for (const EmbeddedFile& builtin : builtins) names.push_back(builtin.stem());
    throw UsageError("\"{}\" is neither a built-in {} nor a file{}", name, kind, alternatives(name, names));
  }
  auto bytes = read_file(path, kMaxYamlFileBytes + 1);
  if (!bytes) throw UsageError("cannot read the {} {}: {}", kind, path.string(), last_system_error());
  if (bytes->size() > kMaxYamlFileBytes)
    throw UsageError("{} is larger than the {} that a {} may be", path.string(), format_size(kMaxYamlFileBytes), kind);
  const std::filesystem::path resolved = std::filesystem::canonical(path, ignored);
  return {.name = path, .identity = resolved.empty() ? path : resolved, .file = path, .bytes = std::move(*bytes)};
}

Document open_document(std::string_view kind, std::span<const EmbeddedFile> builtins, const Yaml& name,
                       const std::filesystem::path& folder) {
  const std::string& text = name.expect_text(kind);
  std::error_code ignored;
  // A pipe could keep us waiting.
  if (!std::ranges::contains(builtins, text, &EmbeddedFile::stem) && std::filesystem::is_other(folder / text, ignored))
    name.fail("{} is not a regular file", name.describe());
  try {
    return open_document(kind, builtins, text, folder);
  } catch (const UsageError& error) {
    name.fail("{}", error.what());
  }
}

}  // namespace onnxmill
