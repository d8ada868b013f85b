// The inner loops that whole weights go through, built once for each instruction set and chosen at run time.
// All sets give the same bits. No array needs more than the alignment of its elements, and none may overlap another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace onnxmill {

/// A matrix whose columns are contiguous in the source, and whose rows are to be in the target. Strides count cells.
struct Transposition {
  int64_t rows;
  int64_t columns;
  int64_t source_stride;  ///< From column to column.
  int64_t target_stride;  ///< From row to row.
};

struct VectorKernels {
  std::string_view instruction_set;

  // The conversions of small_float.h.
  void (*float16_from_float)(const float* source, uint16_t* target, size_t count);
  void (*float_from_float16)(const uint16_t* source, float* target, size_t count);
  void (*bfloat16_from_float)(const float* source, uint16_t* target, size_t count);
  void (*float_from_bfloat16)(const uint16_t* source, float* target, size_t count);

  /// The greatest magnitude among the finite elements; 0 if there is none.
  float (*largest_finite)(const float* source, size_t count);

  /// Cells are 1, 2, 4, 8 or 16 bytes wide.
  void (*transpose)(int64_t width, const Transposition& matrix, const std::byte* source, std::byte* target);
};

/// Those that this processor can run, from the portable to the fastest.
std::span<const VectorKernels> supported_vector_kernels();

inline const VectorKernels& vector_kernels() { return supported_vector_kernels().back(); }

}  // namespace onnxmill
