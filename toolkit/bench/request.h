// From what the user asks for to the results.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/results.h"
#include "passes/registry.h"

namespace onnxmill::bench {

struct Request {
  PassRegistry passes;
  std::vector<std::string> models;  ///< Files, directories and `@list`s; none for generated graphs.
  std::vector<std::filesystem::path> base_dirs;
  std::vector<std::filesystem::path> trusted;
  std::vector<size_t> sizes;  ///< Of generated graphs, in nodes; none for the usual ones.
  std::string pipeline;       ///< Empty if none was chosen, as is the target.
  std::vector<std::string> settings;
  std::vector<std::string> skips;
  std::string target;
  std::vector<std::string> filters;
  bool inference = false;
  size_t repetitions = 30;
};

/// Throws UsageError, also if there are none.
std::vector<BenchmarkName> list_benchmarks(const Request& request);

/// Throws UsageError before it times anything. `on_step` is told what comes next.
Results run_benchmarks(const Request& request, const std::function<void(const std::string&)>& on_step);

/// What a process that `run_benchmarks` has started answers to its task.
std::string answer_task(std::string_view task, const PassRegistry& passes);

}  // namespace onnxmill::bench
