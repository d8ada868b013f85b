#include "batch/list_file.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <system_error>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxListBytes = size_t{64} << 20U;

/// Empty if the line names nothing.
std::string_view path_in(std::string_view line) {
  // `find` prints any name as it is, be it with spaces, quotes or a #.
  if (std::error_code ignored; fs::exists(fs::symlink_status(line, ignored))) return line;
  line = trimmed(line);
  if (line.starts_with('#')) return {};
  const size_t quote =
      line.starts_with('"') || line.starts_with('\'') ? line.find(line.front(), 1) : std::string_view::npos;
  const size_t unquoted = quote == std::string_view::npos ? 0 : quote;
  line = trimmed(line.substr(0, std::min(line.find(" #", unquoted), line.find("\t#", unquoted))));
  return quote != std::string_view::npos && quote + 1 == line.size() ? line.substr(1, quote - 1) : line;
}

}  // namespace

std::vector<ListedPath> read_list_file(const fs::path& list) {
  const auto bytes = read_file(list, kMaxListBytes + 1);
  if (!bytes) throw UsageError("cannot read the list {}: {}", list.string(), last_system_error());
  if (bytes->size() > kMaxListBytes)
    throw UsageError("{} is larger than the {} that a list may be", list.string(), format_size(kMaxListBytes));
  const auto text = decode_text(*bytes).transform(with_line_feeds);
  if (!text) throw UsageError("{} is not a list of paths, one a line: {}", list.string(), text.error());

  std::vector<ListedPath> paths;
  size_t number = 0;
  for (const auto line : std::views::split(*text, '\n')) {
    ++number;
    if (const std::string_view path = path_in(std::string_view(line)); !path.empty()) paths.push_back({path, number});
  }
  return paths;
}

}  // namespace onnxmill
