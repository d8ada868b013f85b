// From what the user asks for to the results.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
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
  std::optional<std::string> pipeline;
  std::vector<std::string> settings;
  std::vector<std::string> skips;
  std::vector<std::string> filters;
  size_t repetitions = 30;
};

/// Throws UsageError, also if there are none.
std::vector<BenchmarkName> list_benchmarks(const Request& request);

/// Throws UsageError before it times anything. `on_repetition` is told the number of each as it starts, from 1.
Results run_benchmarks(const Request& request, const std::function<void(size_t)>& on_repetition);

}  // namespace onnxmill::bench
