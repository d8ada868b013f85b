#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace onnxmill {

/// One of `count` parts of a zoo; `index` counts from 1.
struct Shard {
  uint64_t index = 1;
  uint64_t count = 1;
};

/// Which models a run takes.
struct InputOptions {
  std::vector<std::string> arguments;  ///< Files, directories and `@list`s.
  std::vector<std::string> includes;
  std::vector<std::string> excludes;
  /// Models that are given as files are named as if a search of this directory had found them.
  std::optional<std::filesystem::path> base_dir;
  bool copy_extra = false;
};

/// All that `onnxmill run` is told, apart from the pipeline and the reports.
struct RunOptions {
  InputOptions inputs;
  std::filesystem::path out;
  Shard shard;
  /// Files, or directories of them, that may serve as side files wherever their symlinks lead.
  std::vector<std::filesystem::path> trusted;
  std::optional<std::filesystem::path> depfile;
  /// Holds the state file in place of `OUT`.
  std::optional<std::filesystem::path> state_dir;
  /// Where an output that fails verification goes, with the inputs that show it.
  std::optional<std::filesystem::path> keep_failed;
  /// The depfile and every other report, so that none of them replaces an input or an output.
  std::vector<std::filesystem::path> reports;
  std::optional<size_t> jobs;             ///< By default, the cores that this process may use.
  std::optional<uint64_t> memory_budget;  ///< By default, a share of the memory that this process may use.
  /// The nodes to follow through the passes, by name or by operator.
  std::vector<std::string> explained;
  bool check_each = false;
  bool fail_fast = false;
  bool force = false;
  bool dry_run = false;
  bool no_state = false;
};

}  // namespace onnxmill
