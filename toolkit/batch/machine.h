// What this process may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace onnxmill {

/// The tightest memory limit of this process's control group and those above it, in either version of cgroups.
/// `root` is where `proc` and `sys` are.
std::optional<uint64_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

/// Half of the machine's memory or of the cgroup's limit, whichever is less.
uint64_t default_memory_budget();

/// How the limit on open files is shared out.
struct DescriptorShares {
  size_t cached_inputs = 0;
  size_t most_threads = 0;
};

DescriptorShares share_descriptors();

}  // namespace onnxmill
