#include "eval/matrix_pieces.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "ir/vector_kernels.h"
#include "support/input_file.h"

namespace onnxmill::eval {
namespace {

/// How much of a file is held at once on its way into a piece.
constexpr int64_t kStripBytes = 256 << 10;
constexpr int64_t kCacheLineBytes = 64;
/// Beyond this, a piece does not grow just to save system calls.
constexpr int64_t kLargestWish = 16 << 20;

/// Equally spaced runs of bytes.
struct Runs {
  int64_t offset;
  int64_t stride;
  int64_t length;
  int64_t count;
};

/// Calls `visit(index of the first run, their count, their bytes, their stride there)` until all runs have been seen.
template <class Visit>
void for_each_strip(const Tensor& source, const Runs& runs, const Visit& visit) {
  const FileRange* range = source.file_range();
  if (!range) return visit(0, runs.count, source.bytes().data() + runs.offset, runs.stride);

  const bool reads_gaps = runs.stride - runs.length < kBytesPerCall;
  // An odd number of lines apart, runs do not evict each other from the cache.
  const int64_t stride = reads_gaps ? runs.stride : (divide_up(runs.length, kCacheLineBytes) | 1) * kCacheLineBytes;
  const int64_t step = std::min<int64_t>(runs.count, std::bit_ceil<uint64_t>(divide_up(kStripBytes, stride)));
  const auto strip = allocate_bytes(((step - 1) * stride) + runs.length);
  for (int64_t first = 0; first < runs.count; first += step) {
    const int64_t count = std::min(step, runs.count - first);
    const int64_t calls = reads_gaps ? 1 : count;
    const size_t length = reads_gaps ? ((count - 1) * stride) + runs.length : runs.length;
    for (int64_t i = 0; i < calls; ++i) {
      range->file->read(range->offset + runs.offset + ((first + i) * runs.stride),
                        {strip.get() + (i * stride), length});
    }
    visit(first, count, strip.get(), stride);
  }
}

void fill_rows(const Tensor& source, const MatrixView& view, int64_t top, int64_t rows, std::byte* target) {
  const int64_t width = bit_width(source.type()) / 8;
  if (view.is_transposed) {
    const Runs columns{(view.offset + top) * width, view.stride * width, rows * width, view.columns};
    for_each_strip(source, columns, [&](int64_t left, int64_t count, const std::byte* cells, int64_t stride) {
      vector_kernels().transpose(width, {rows, count, stride / width, view.columns}, cells, target + (left * width));
    });
  } else {
    const Runs runs{(view.offset + (top * view.stride)) * width, view.stride * width, view.columns * width, rows};
    for_each_strip(source, runs, [&](int64_t first, int64_t count, const std::byte* cells, int64_t stride) {
      for (int64_t i = 0; i < count; ++i)
        std::memcpy(target + ((first + i) * runs.length), cells + (i * stride), runs.length);
    });
  }
}

struct JoinedPart {
  Tensor::Reader read;
  uint64_t start;  ///< Within a row of the result.
  uint64_t length;

  /// How many of this part's bytes come before `position` in the result.
  uint64_t bytes_before(uint64_t position, uint64_t row_bytes) const {
    return (position / row_bytes * length) + (std::clamp(position % row_bytes, start, start + length) - start);
  }

  void copy_into(std::span<std::byte> piece, uint64_t offset, uint64_t row_bytes) const {
    const uint64_t begin = bytes_before(offset, row_bytes);
    const uint64_t end = bytes_before(offset + piece.size(), row_bytes);
    if (begin == end) return;
    const Bytes bytes = read(begin, end - begin);
    for (uint64_t at = begin; at < end;) {
      const uint64_t run = std::min(length - (at % length), end - at);
      std::memcpy(&piece[(at / length * row_bytes) + start + (at % length) - offset], &bytes[at - begin], run);
      at += run;
    }
  }
};

}  // namespace

std::optional<MatrixView> as_matrix(const Tensor& source, Dims dims, Dims strides, int64_t offset) {
  if (bit_width(source.type()) < 8 || source.byte_size() <= Tensor::kPieceBytes) return std::nullopt;
  // A recipe is held whole while the view is read, which must not take more memory than the view itself would.
  if (source.is_recipe() && product(dims) < source.count()) return std::nullopt;
  std::vector<std::pair<int64_t, int64_t>> axes;  // Sizes and strides, merged wherever two run on as one.
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (dims[axis] == 0 || strides[axis] < 1) return std::nullopt;
    if (!axes.empty() && axes.back().second == dims[axis] * strides[axis]) {
      axes.back() = {axes.back().first * dims[axis], strides[axis]};
    } else {
      axes.emplace_back(dims[axis], strides[axis]);
    }
  }
  if (axes.size() == 1 && axes.front().second > 1) axes.emplace_back(1, 1);
  if (axes.size() != 2) return std::nullopt;
  const auto [rows, row_stride] = axes[0];
  const auto [columns, column_stride] = axes[1];
  if (column_stride == 1) return MatrixView{rows, columns, offset, row_stride, false};
  if (row_stride == 1) return MatrixView{rows, columns, offset, column_stride, true};
  return std::nullopt;
}

uint64_t piece_size_of(const Tensor& source, const MatrixView& view) {
  const int64_t width = bit_width(source.type()) / 8;
  // Whole rows, and so many that each run gives a piece whole cache lines.
  const int64_t unit = view.columns * width * (view.is_transposed ? 2 * kCacheLineBytes / width : 1);
  const bool reads_file_by_runs = view.is_transposed && source.file_range();
  const int64_t wish = reads_file_by_runs ? std::min(view.columns * 2 * kBytesPerCall, kLargestWish) : 0;
  return divide_up(std::max<int64_t>(wish, Tensor::kPieceBytes), unit) * unit;
}

Tensor::Reader open_matrix(const Tensor& source, const MatrixView& view) {
  return [source = source.is_recipe() ? source.loaded() : source, view](uint64_t offset, uint64_t size) {
    const int64_t row_bytes = view.columns * (bit_width(source.type()) / 8);
    const int64_t top = static_cast<int64_t>(offset) / row_bytes;
    const int64_t rows = divide_up(static_cast<int64_t>(offset + size), row_bytes) - top;
    const auto fill = [&](std::span<std::byte> target) { fill_rows(source, view, top, rows, target.data()); };
    return make_bytes(rows * row_bytes, fill).part(offset % row_bytes, size);
  };
}

Tensor::Reader open_side_by_side(std::span<const Tensor> parts, int64_t rows) {
  std::vector<JoinedPart> joined_parts;
  uint64_t row_bytes = 0;
  for (const Tensor& part : parts) {
    if (part.count() == 0) continue;
    joined_parts.push_back({part.open(), row_bytes, part.byte_size() / rows});
    row_bytes += joined_parts.back().length;
  }
  return [joined_parts = std::move(joined_parts), row_bytes](uint64_t offset, uint64_t size) {
    return make_bytes(size, [&](std::span<std::byte> piece) {
      for (const JoinedPart& part : joined_parts) part.copy_into(piece, offset, row_bytes);
    });
  };
}

uint64_t piece_size_of(std::span<const Tensor> parts, int64_t rows) {
  uint64_t wish = 0;
  for (const Tensor& part : parts) {
    if (rows > 1 && part.piece_size() > Tensor::kPieceBytes) wish += std::min(part.piece_size(), part.byte_size());
  }
  return std::clamp<uint64_t>(wish, Tensor::kPieceBytes, kLargestWish);
}

}  // namespace onnxmill::eval
