#include "eval/elementwise.h"

#include <algorithm>
#include <cstdint>

#include "eval/compute.h"
#include "eval/strided_copy.h"
#include "ir/conversion.h"

namespace onnxmill::eval {
namespace {

constexpr int64_t kChunk = 2048;

/// Hands out one operand's share of each chunk.
class Feed {
 public:
  Feed(const Tensor& operand, Dims dims, ElementType wanted, int64_t capacity)
      : bytes_(operand.bytes()),
        type_(operand.type()),
        wanted_(wanted),
        reader_(bytes_.data(), bit_width(type_) / 8, dims, broadcast_strides(operand.dims(), dims)),
        gathered_(storage_size(type_, capacity)),
        converted_(type_ == wanted ? 0 : storage_size(wanted, capacity)) {}

  const void* next(int64_t count) {
    const std::byte* cells = reader_.read(count, gathered_.data());
    if (type_ == wanted_) return cells;
    convert_elements(type_, cells, wanted_, converted_.data(), count);
    return converted_.data();
  }

 private:
  Elements<std::byte> bytes_;
  ElementType type_;
  ElementType wanted_;
  StridedReader reader_;
  std::vector<std::byte> gathered_;
  std::vector<std::byte> converted_;
};

}  // namespace

Tensor map_chunks(const Call& call, ElementType type, std::vector<Tensor> operands, ChunkLoop loop,
                  Narrowing narrowing) {
  Ints dims;
  for (Tensor& operand : operands) {
    require(is_real_number(operand.type()), "an operand must hold real numbers");
    dims = broadcast_dims(dims, operand.dims());
    if (bit_width(operand.type()) < 8) operand = converted(call, operand, loop.operand_type);
  }
  return defer(call, type, dims, operands, [=, loop = std::move(loop)](std::span<std::byte> result) {
    const int64_t count = product(dims);
    const int64_t capacity = std::min(count, kChunk);
    std::vector<Feed> feeds;
    feeds.reserve(operands.size());
    for (const Tensor& operand : operands) feeds.emplace_back(operand, dims, loop.operand_type, capacity);
    std::vector<const void*> chunks(feeds.size());
    const bool direct = loop.result_type == type;
    std::vector<std::byte> buffer(direct ? 0 : storage_size(loop.result_type, capacity));
    for (int64_t done = 0; done < count; done += kChunk) {
      const int64_t length = std::min(kChunk, count - done);
      for (size_t i = 0; i < feeds.size(); ++i) chunks[i] = feeds[i].next(length);
      std::byte* target = &result[storage_size(type, done)];
      loop.run(chunks, direct ? target : buffer.data(), length);
      if (!direct) convert_elements(loop.result_type, buffer.data(), type, target, length, narrowing);
    }
  });
}

std::pair<Tensor, Tensor> binary_operands(const Call& call) {
  const Tensor& a = call.tensor(0);
  Tensor b = call.tensor(1);
  if (call.opset < 7) {
    require(call.flag("broadcast") || a.dims() == b.dims(), "the shapes do not match");
    if (call.attribute("axis") && b.count() != 1) {
      b = aligned_to_axis(b, wrap_index(call.int_attribute("axis"), a.rank()), a.rank());
    }
    require(broadcast_dims(a.dims(), b.dims()) == a.dims(), "the shapes do not broadcast");
  }
  return {a, std::move(b)};
}

Tensor aligned_to_axis(const Tensor& values, int64_t axis, int64_t rank) {
  require(axis + values.rank() <= rank, "the shapes do not broadcast");
  return values.reshaped(joined(values.dims(), Ints(rank - axis - values.rank(), 1)));
}

}  // namespace onnxmill::eval
