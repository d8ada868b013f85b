// How to run a model, and on what. Each member has the name of its key in a pipeline's `verify:` map.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace onnxmill::runtime {

/// Both ends are included.
struct InputRange {
  double low = 0;
  double high = 0;
};

struct InputSettings {
  uint64_t seed = 0;
  /// How many sets of inputs to generate.
  int64_t samples = 3;
  /// By the name of a dynamic axis, or by `INPUT:AXIS`: the size for each set of inputs in turn.
  std::map<std::string, std::vector<int64_t>> sizes;
  /// By input.
  std::map<std::string, InputRange> ranges;
  /// `.npz` files and `test_data_set` folders; `{dir}` and `{stem}` stand for the model's.
  std::vector<std::filesystem::path> data;
};

struct SessionSettings {
  /// The library of ONNX Runtime; if empty, the one that comes with onnxmill.
  std::filesystem::path runtime;
  std::vector<std::filesystem::path> custom_ops;
  /// Seconds that the runtime may take to load a model, or to run it once.
  double timeout = 300;
};

}  // namespace onnxmill::runtime
