#include "eval/rearrange.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "eval/compute.h"
#include "eval/matrix_pieces.h"
#include "eval/strided_copy.h"
#include "ir/conversion.h"

namespace onnxmill::eval {
namespace {

using Cells = Elements<std::byte>;

/// Fills `target` from the `cells_of` its sources. Cells are `width` bytes wide.
using Mover = std::function<void(std::span<const Tensor> sources, std::byte* target, int64_t width)>;

template <class T>
Cells owning(std::vector<T> values) {
  auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {owner, std::as_bytes(std::span(*owner))};
}

/// Elements that can be copied bytewise: pointers stand for strings, and packed elements get a byte each.
Cells cells_of(const Tensor& tensor) {
  if (tensor.type() == ElementType::String) {
    std::vector<const std::string*> pointers(tensor.count());
    for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = &tensor.strings()[i];
    return owning(std::move(pointers));
  }
  const int bits = bit_width(tensor.type());
  if (bits >= 8) return tensor.bytes();
  std::vector<uint8_t> codes(tensor.count());
  unpack_bits(bits, tensor.bytes().data(), codes.data(), codes.size());
  return owning(std::move(codes));
}

Tensor move_strings(const Call& call, Ints dims, std::span<const Tensor> sources, const Mover& move) {
  const int64_t count = checked_count(dims);
  call.budget.allocate(static_cast<double>(count) * (sizeof(std::string) + sizeof(void*)));
  std::vector<const std::string*> pointers(count);
  if (count > 0) move(sources, reinterpret_cast<std::byte*>(pointers.data()), sizeof(void*));
  std::vector<std::string> strings(count);
  for (int64_t i = 0; i < count; ++i) {
    call.budget.allocate(static_cast<double>(pointers[i]->size()));
    strings[i] = *pointers[i];
  }
  return Tensor::from_strings(std::move(dims), std::move(strings));
}

/// The result has the type of the first source.
Tensor rearranged(const Call& call, Ints dims, const std::vector<Tensor>& sources, Mover move) {
  const ElementType type = sources.front().type();
  if (type == ElementType::String) return move_strings(call, std::move(dims), sources, move);
  const int64_t count = checked_count(dims);
  const int bits = bit_width(type);
  return defer(call, type, std::move(dims), sources, [=, move = std::move(move)](std::span<std::byte> result) {
    if (bits >= 8) return move(sources, result.data(), bits / 8);
    std::vector<uint8_t> codes(count);
    move(sources, reinterpret_cast<std::byte*>(codes.data()), 1);
    pack_bits(bits, codes.data(), result.data(), count);
  });
}

bool keeps_order(const Tensor& source, Dims dims, Dims strides) {
  int64_t count = 1;
  for (size_t axis = dims.size(); axis-- > 0; count *= dims[axis]) {
    if (dims[axis] != 1 && strides[axis] != count) return false;
  }
  return count == source.count();
}

/// Whether `count` blocks of `block` elements are read more cheaply one by one than with all the rest.
bool is_sparse_reading(const Tensor& source, int64_t count, int64_t block) {
  if (bit_width(source.type()) < 8 || (!source.file_range() && !source.is_recipe())) return false;
  return count < static_cast<int64_t>(source.byte_size() / (storage_size(source.type(), block) + kBytesPerCall));
}

/// The bytes of `count` elements, without reading the others.
Cells read_cells(const Tensor::Reader& read, int64_t offset, int64_t count, int64_t width) {
  return read(offset * width, count * width);
}

}  // namespace

Tensor strided(const Call& call, const Tensor& source, Ints dims, Ints strides, int64_t offset) {
  checked_count(dims);
  if (keeps_order(source, dims, strides)) return source.reshaped(std::move(dims));
  if (const auto view = as_matrix(source, dims, strides, offset)) {
    const auto open = [source, view = *view] { return open_matrix(source, view); };
    return defer_pieces(call, source.type(), std::move(dims), {&source, 1}, open, piece_size_of(source, *view));
  }
  int64_t first = offset;
  int64_t last = offset;
  for (size_t axis = 0; axis < dims.size() && product(dims) > 0; ++axis) {
    (strides[axis] < 0 ? first : last) += (dims[axis] - 1) * strides[axis];
  }
  const bool is_sparse = is_sparse_reading(source, 1, last + 1 - first);
  Mover move = [=, strides = std::move(strides)](std::span<const Tensor> sources, std::byte* target, int64_t width) {
    const Cells cells =
        is_sparse ? read_cells(sources[0].open(), first, last + 1 - first, width) : cells_of(sources[0]);
    StridedReader(cells.data() + (offset - (is_sparse ? first : 0)) * width, width, dims, strides).copy_all(target);
  };
  return rearranged(call, std::move(dims), {source}, std::move(move));
}

Tensor transposed(const Call& call, const Tensor& source, Dims permutation) {
  return strided(call, source, permuted(source.dims(), permutation), permuted(strides_of(source.dims()), permutation));
}

Tensor expanded(const Call& call, const Tensor& source, Ints dims) {
  Ints strides = broadcast_strides(source.dims(), dims);
  return strided(call, source, std::move(dims), std::move(strides));
}

std::vector<Tensor> pieces(const Call& call, Tensor source, int64_t axis, Dims sizes) {
  int64_t total = 0;
  for (const int64_t size : sizes) {
    require(size >= 0, "a dimension is negative");
    total = checked_add(total, size);
  }
  require(total == source.dims()[axis], "the pieces do not add up to the axis");
  // Each lazy piece reads the whole source, which is only worth it for a few.
  constexpr size_t kMostLazyPieces = 16;
  if (sizes.size() > kMostLazyPieces) source = call.loaded(source);
  const Ints strides = strides_of(source.dims());
  std::vector<Tensor> result;
  for (int64_t start = 0; const int64_t size : sizes) {
    result.push_back(strided(call, source, with_dim(source.dims(), axis, size), strides, start * strides[axis]));
    start += size;
  }
  return result;
}

Tensor concatenated(const Call& call, std::vector<Tensor> parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to join");
  axis = wrap_index(axis, parts.front().rank());
  Ints dims = with_dim(parts.front().dims(), axis, 0);
  int64_t length = 0;
  for (const Tensor& part : parts) {
    require(part.type() == parts.front().type(), "the operands differ in type");
    require(part.rank() == std::ssize(dims) && with_dim(part.dims(), axis, 0) == dims, "the shapes do not match");
    length = checked_add(length, part.dims()[axis]);
  }
  if (parts.size() == 1) return parts.front();
  dims[axis] = length;
  const int64_t count = checked_count(dims);
  const int64_t rows = product(dims, 0, axis);
  const ElementType type = parts.front().type();
  if (bit_width(type) >= 8 && storage_size(type, count) > Tensor::kPieceBytes) {
    const auto open = [=] { return open_side_by_side(parts, rows); };
    return defer_pieces(call, type, dims, parts, open, piece_size_of(parts, rows));
  }
  return rearranged(call, dims, parts, [=](std::span<const Tensor> sources, std::byte* target, int64_t width) {
    for (const Tensor& part : sources) {
      if (part.count() == 0) continue;
      const Cells cells = cells_of(part);
      const int64_t run = part.count() / rows * width;
      for (int64_t row = 0; row < rows; ++row) std::memcpy(target + count / rows * row * width, &cells[row * run], run);
      target += run;
    }
  });
}

Tensor stacked(const Call& call, std::vector<Tensor> parts, int64_t axis) {
  for (Tensor& part : parts) {
    Ints dims = part.dims();
    dims.insert(dims.begin() + wrap_index(axis, part.rank() + 1), 1);
    part = part.reshaped(std::move(dims));
  }
  return concatenated(call, std::move(parts), axis);
}

Tensor gathered(const Call& call, const Tensor& source, int64_t axis, Ints indices, Dims index_dims) {
  const Dims dims = source.dims();
  const int64_t length = dims[axis];
  const int64_t block = product(dims, axis + 1);
  for (int64_t& index : indices) index = wrap_index(index, length);
  return picked(call, joined(dims.first(axis), index_dims, dims.subspan(axis + 1)), {source}, block,
                [=, indices = std::move(indices)](int64_t i) {
                  return (i / std::ssize(indices) * length + indices[i % std::ssize(indices)]) * block;
                });
}

Tensor selected(const Call& call, const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Ints dims = broadcast_dims(condition.dims(), broadcast_dims(a.dims(), b.dims()));
  return rearranged(
      call, dims, {a, b, condition}, [=](std::span<const Tensor> sources, std::byte* target, int64_t width) {
        const auto reader = [&](const Cells& cells, size_t source, int64_t cell_width) {
          return StridedReader(cells.data(), cell_width, dims, broadcast_strides(sources[source].dims(), dims));
        };
        reader(cells_of(sources[0]), 0, width).copy_all(target);
        const Cells others = cells_of(sources[1]);
        const Cells flags = cells_of(sources[2]);
        StridedReader other_reader = reader(others, 1, width);
        StridedReader flag_reader = reader(flags, 2, 1);
        constexpr int64_t kChunk = 512;
        std::vector<std::byte> buffer(kChunk * (width + 1));
        for (int64_t left = product(dims); left > 0; left -= kChunk) {
          const int64_t length = std::min(left, kChunk);
          const std::byte* flag = flag_reader.read(length, buffer.data());
          const std::byte* other = other_reader.read(length, &buffer[kChunk]);
          for (int64_t i = 0; i < length; ++i, target += width) {
            if (flag[i] == std::byte{0}) std::memcpy(target, other + i * width, width);
          }
        }
      });
}

Tensor picked(const Call& call, Ints dims, std::vector<Tensor> sources, int64_t block, Locator locate) {
  require(sources.front().type() == sources.back().type(), "the operands differ in type");
  const int64_t count = checked_count(dims);
  if (sources.size() == 1 && count > 0 && is_sparse_reading(sources.front(), count / block, block)) {
    return rearranged(call, std::move(dims), sources,
                      [=](std::span<const Tensor> from, std::byte* target, int64_t width) {
                        const Tensor::Reader read = from[0].open();
                        for (int64_t i = 0; i < count / block; ++i) {
                          std::ranges::copy(read_cells(read, locate(i), block, width), target + i * block * width);
                        }
                      });
  }
  Mover move = [=, locate = std::move(locate)](std::span<const Tensor> from, std::byte* target, int64_t width) {
    const Cells first = cells_of(from[0]);
    const Cells second = from.size() > 1 ? cells_of(from[1]) : Cells();
    for (int64_t i = 0; i < count / block; ++i) {
      const int64_t offset = locate(i);
      const std::byte* cells = offset >= 0 ? &first[offset * width] : &second[in_second(offset) * width];
      std::memcpy(target + i * block * width, cells, block * width);
    }
  };
  return rearranged(call, std::move(dims), sources, std::move(move));
}

Tensor picked(const Call& call, Ints dims, const Tensor& source, Ints offsets) {
  return picked(call, std::move(dims), {source}, 1, [offsets = std::move(offsets)](int64_t i) { return offsets[i]; });
}

Tensor zero_of(ElementType type) {
  if (type == ElementType::String) return Tensor::from_strings({}, {""});
  require(type != ElementType::Float8E8M0, "the element type has no zero");
  return Tensor::filled(type, {}, [](std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{0}); });
}

}  // namespace onnxmill::eval
