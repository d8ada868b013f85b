#include "support/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

namespace onnxmill {
namespace {

constexpr std::string_view kAnyFolders = "**";

std::vector<std::string> names_in(std::string_view path) {
  std::vector<std::string> names;
  for (const auto piece : std::views::split(path, '/')) {
    const std::string_view name(piece);
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  return names;
}

bool fits(const std::string& name, const std::string& pattern) {
  return name == pattern || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

Glob::Glob(std::string_view pattern) : parts_(names_in(pattern)) {
  const bool anchored = parts_.size() > 1 || pattern.starts_with('/') || pattern.starts_with("./");
  if (!anchored && !parts_.empty()) parts_.emplace(parts_.begin(), kAnyFolders);
}

bool Glob::matches(std::string_view relative_path) const {
  if (parts_.empty()) return false;
  const std::vector<std::string> names = names_in(relative_path);

  // covers[i]: the parts so far can stand for exactly the first i names.
  std::vector<bool> covers(names.size() + 1);
  covers[0] = true;
  for (const std::string& part : parts_) {
    if (part == kAnyFolders) {
      std::fill(std::ranges::find(covers, true), covers.end(), true);
      continue;
    }
    for (size_t i = names.size(); i > 0; --i) {
      covers[i] = covers[i - 1] && fits(names[i - 1], part);
    }
    covers[0] = false;
  }
  return std::ranges::contains(covers, true);
}

}  // namespace onnxmill
