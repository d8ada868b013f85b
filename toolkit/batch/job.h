// The work that a run has to do.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "batch/destination.h"
#include "batch/discovery.h"
#include "batch/results.h"
#include "pipeline/plan.h"

namespace onnxmill {

/// One stage of one model. Only the thread that runs the stage touches it.
struct Task {
  const StagePlan* plan = nullptr;
  /// Relative to the destination's root; empty if the stage writes nothing.
  std::filesystem::path output;
  std::vector<std::filesystem::path> verification_files;
  bool must_write = false;
  /// Its record holds, but the output may not have reached the disk. It stays if writing it again gives the same bytes.
  bool is_in_doubt = false;
  bool must_run = false;  ///< It must write or explain, or a descendant must.
  OutputResult result;

  bool has_output() const { return !output.empty(); }
};

/// One model.
struct Job {
  FoundFile input;
  std::vector<Task> tasks;  ///< One for each stage.
  /// Known once the model has been loaded, in this run or in one that recorded it as it is now.
  std::optional<std::vector<std::filesystem::path>> side_files;
  uint64_t model_bytes = 0;
  uint64_t total_bytes = 0;  ///< With its side files, as far as that could be told before it started.

  bool has_work() const;
};

/// One file for `--copy-extra` to copy.
struct ExtraJob {
  std::filesystem::path input;
  std::filesystem::path output;  ///< Relative to the destination's root.
};

struct Workload {
  std::vector<Job> jobs;
  std::vector<ExtraJob> extras;
  /// Models among the inputs that this run leaves to another shard, or that its filters left out.
  std::vector<std::filesystem::path> other_models;
  std::vector<std::filesystem::path> lists;
};

/// Names every output, and looks at no file. Throws UsageError if a model's overrides make no sense.
Workload plan_workload(Discovery found, const Plan& plan, const Destination& destination);

/// Keeps what belongs to the shard. That depends on nothing but each file's own name, so files that come and go move
/// no others.
void keep_shard(Workload& workload, Shard shard);

}  // namespace onnxmill
