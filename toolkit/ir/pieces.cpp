#include "ir/pieces.h"

#include <algorithm>
#include <atomic>

#include "support/hash.h"
#include "support/parallel.h"

namespace onnxmill {
namespace {

/// One consumer cannot keep more producers than this busy, and more would only take memory.
constexpr uint64_t kMostPiecesInFlight = 8;
constexpr uint64_t kMostBytesInFlight = 32 << 20;

}  // namespace

size_t pieces_in_flight(uint64_t piece_size) {
  return std::clamp<uint64_t>(kMostBytesInFlight / piece_size, 2, kMostPiecesInFlight);
}

Bytes Pieces::operator[](size_t index) const { return read_(offset(index), std::min(step_, total_ - offset(index))); }

void stream_pieces(const Tensor& tensor, const std::function<void(const Bytes&)>& consume) {
  const Pieces pieces(tensor);
  size_t next = 0;
  run_in_order(std::min(pieces.size(), pieces_in_flight(tensor.piece_size())), [&]() -> PreparingStep {
    if (next == pieces.size()) return nullptr;
    return [&, index = next++] { return [&consume, piece = pieces[index]] { consume(piece); }; };
  });
}

uint64_t full_hash(const Tensor& tensor) {
  Hasher hasher;
  hasher.add(tensor.quick_hash());
  if (tensor.type() == ElementType::String) {
    for (const std::string& text : tensor.strings()) hasher.add(text);
  } else {
    stream_pieces(tensor, [&](const Bytes& piece) { hasher.add(piece); });
  }
  return hasher.digest();
}

bool any_piece(const Tensor& tensor, const std::function<bool(const std::byte*, int64_t)>& test) {
  if (tensor.count() == 0) return false;
  if (tensor.byte_size() <= tensor.piece_size() || straddles_bytes(tensor.type()))
    return test(tensor.bytes().data(), tensor.count());
  const Pieces pieces(tensor);
  const auto test_piece = [&](size_t index) {
    const ElementRange range = elements_in(tensor.type(), tensor.count(), pieces.offset(index), tensor.piece_size());
    return test(pieces[index].data(), range.count);
  };
  // Most searches that succeed do so at once.
  if (test_piece(0)) return true;
  std::atomic<size_t> next = 1;
  std::atomic<bool> found = false;
  for_each_index(pieces_in_flight(tensor.piece_size()), [&](size_t) {
    for (size_t index = next++; index < pieces.size() && !found; index = next++) {
      if (test_piece(index)) found = true;
    }
  });
  return found;
}

Tensor map_pieces(const Tensor& source, ElementType type, ElementMap map) {
  // A piece of the result could begin in the middle of a byte of packed elements.
  if (bit_width(source.type()) < 8 && source.count() > 0) {
    return Tensor::recipe(type, source.dims(), {&source, 1}, [source, map = std::move(map)](std::span<std::byte> out) {
      map(source.bytes().data(), out.data(), source.count());
    });
  }
  return Tensor::piecewise(type, source.dims(), {&source, 1}, [source, type, map = std::move(map)]() -> Tensor::Reader {
    return [=, read = source.open()](uint64_t offset, uint64_t size) {
      const ElementRange range = elements_in(type, source.count(), offset, size);
      const Bytes piece = read(storage_size(source.type(), range.first), storage_size(source.type(), range.count));
      return make_bytes(size, [&](std::span<std::byte> out) { map(piece.data(), out.data(), range.count); });
    };
  });
}

}  // namespace onnxmill
