// Choices as a JSON file. docs/quantization.md describes it.
#pragma once

#include <filesystem>
#include <span>

#include "passes/quantize/choices.h"
#include "passes/quantize/statistics.h"
#include "passes/quantize/weights.h"

namespace onnxmill::quantization {

/// Throws ModelError.
void save_choices(const Choices& choices, std::span<const WeightLabel> labels, const std::filesystem::path& path);

/// Throws ModelError if the file cannot be read, or was made for a model with other weights or watches.
Choices load_choices(const std::filesystem::path& path, std::span<const Weight> weights,
                     std::span<const Watch> watches);

}  // namespace onnxmill::quantization
