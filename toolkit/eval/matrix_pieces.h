// Slices and transposes of a weight, and weights side by side, as readers that produce any piece on its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "eval/dims.h"
#include "ir/tensor.h"

namespace onnxmill::eval {

/// A system call costs about as much as copying this many bytes.
inline constexpr int64_t kBytesPerCall = 2048;

/// A matrix whose rows, or else whose columns, are runs of consecutive elements of a source.
struct MatrixView {
  int64_t rows;
  int64_t columns;
  int64_t offset;  ///< Of the first element.
  int64_t stride;  ///< From run to run.
  bool is_transposed;
};

/// The strided view as such a matrix, if it is one and is better read in pieces than whole.
std::optional<MatrixView> as_matrix(const Tensor& source, Dims dims, Dims strides, int64_t offset);

/// The least piece that is read efficiently. Every piece of a transpose needs some of each run.
uint64_t piece_size_of(const Tensor& source, const MatrixView& view);

Tensor::Reader open_matrix(const Tensor& source, const MatrixView& view);

/// Each of the `rows` rows of the result is a row of each part in turn. Elements must be at least a byte wide.
Tensor::Reader open_side_by_side(std::span<const Tensor> parts, int64_t rows);

/// The least piece in which each part gets a share that it reads efficiently.
uint64_t piece_size_of(std::span<const Tensor> parts, int64_t rows);

}  // namespace onnxmill::eval
