#include "batch/machine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "support/quantity.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill {

namespace fs = std::filesystem;

std::optional<uint64_t> cgroup_memory_limit(const fs::path& root) {
  std::optional<uint64_t> tightest;
  // In a container, the folders of the upper groups may be missing, and the limit is then at the top.
  const auto read_upwards = [&](const fs::path& mount, fs::path group, std::string_view file) {
    for (bool is_top = false; !is_top; group = group.parent_path()) {
      is_top = group.empty();
      const auto limit = parse_integer(trimmed(read_file(root / mount / group / file).value_or("")));
      if (limit && *limit > 0) tightest = std::min(tightest.value_or(UINT64_MAX), static_cast<uint64_t>(*limit));
    }
  };
  // Each line is "ID:CONTROLLERS:/PATH", and version 2 names no controllers.
  for (const std::string& line : split(read_file(root / "proc/self/cgroup").value_or(""), '\n')) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const fs::path group = fs::path(line.substr(fields[0].size() + fields[1].size() + 2)).relative_path();
    if (fields[1].empty()) {
      read_upwards("sys/fs/cgroup", group, "memory.max");
      read_upwards("sys/fs/cgroup", group, "memory.high");
    } else if (std::ranges::contains(split(fields[1], ','), "memory")) {
      read_upwards("sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
  }
  return tightest;
}

uint64_t default_memory_budget() {
  const auto physical = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(::getpagesize());
  return std::min(physical, cgroup_memory_limit().value_or(physical)) / 2;
}

DescriptorShares share_descriptors() {
  constexpr size_t kForTheRun = 8;  // The standard streams, the state file and its lock, the reports.
  constexpr size_t kPerThread = 6;  // A staging lock, an input, two outputs, and a verification worker's channels.
  constexpr size_t kMostCached = 64;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const size_t spare = std::max<size_t>(limit.rlim_cur, 2 * kForTheRun) - kForTheRun;
  const size_t cached = std::min(spare / 4, kMostCached);
  return {.cached_inputs = cached, .most_threads = (spare - cached) / kPerThread};
}

}  // namespace onnxmill
