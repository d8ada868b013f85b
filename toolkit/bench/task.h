// How a child process learns what to measure.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "batch/discovery.h"
#include "bench/request.h"
#include "bench/runner.h"

namespace onnxmill::bench {

/// A request whose models have been found. Every process makes the same schedule from it.
struct Setup {
  Request request;
  std::vector<FoundFile> models;
  std::filesystem::path scratch;
};

struct Task {
  Setup setup;
  Assignment assignment;
};

/// Leaves out the passes, and what only finds or filters benchmarks.
std::string encode_task(const Setup& setup, const Assignment& assignment);
Task decode_task(std::string_view bytes);

}  // namespace onnxmill::bench
