#include "ir/tensor.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <stdexcept>
#include <variant>

#include "ir/pieces.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/parallel.h"

namespace onnxmill {
namespace {

/// Leaves room to count bits in an int64.
constexpr int64_t kMaxElements = int64_t{1} << 55;
/// Bounds both the recursion and the repeated work of reading a recipe whose operands are recipes.
constexpr int kMaxRecipeSteps = 32;
constexpr uint64_t kSampleBytes = 64;
constexpr uint64_t kWidestElementBytes = 16;

Bytes read(const FileRange& range, uint64_t offset, uint64_t size) {
  return make_bytes(size, [&](std::span<std::byte> out) { range.file->read(range.offset + offset, out); });
}

Tensor::Reader reader_over(Bytes whole) {
  return [whole = std::move(whole)](uint64_t offset, uint64_t size) { return whole.part(offset, size); };
}

/// Joins a piecewise recipe's pieces, which are produced in parallel.
Bytes assemble(const Tensor& tensor) {
  const Pieces pieces(tensor);
  if (pieces.size() == 1) return pieces[0];
  return make_bytes(tensor.byte_size(), [&](std::span<std::byte> out) {
    for_each_index(pieces.size(), [&](size_t index) { std::ranges::copy(pieces[index], &out[pieces.offset(index)]); });
  });
}

uint64_t checked_storage_size(ElementType type, const Ints& dims) {
  const auto count = element_count(dims);
  if (!count) throw std::length_error("a tensor has negative or overflowing dimensions");
  return storage_size(type, *count);
}

}  // namespace

std::optional<int64_t> element_count(std::span<const int64_t> dims) {
  // Zeros are left out of the bound, so that no partial product of the dimensions of a valid tensor overflows.
  int64_t nonzero_product = 1;
  bool empty = false;
  for (const int64_t dim : dims) {
    const bool overflows = __builtin_mul_overflow(nonzero_product, std::max<int64_t>(dim, 1), &nonzero_product);
    if (dim < 0 || overflows || nonzero_product > kMaxElements) return std::nullopt;
    empty |= dim == 0;
  }
  return empty ? 0 : nonzero_product;
}

uint64_t storage_size(ElementType type, int64_t count) {
  return ((static_cast<uint64_t>(count) * bit_width(type)) + 7) / 8;
}

ElementRange elements_in(ElementType type, int64_t total, uint64_t offset, uint64_t size) {
  const auto first = static_cast<int64_t>(offset * 8 / bit_width(type));
  return {first, std::min(static_cast<int64_t>(size * 8 / bit_width(type)), total - first)};
}

struct Tensor::Storage {
  struct Recipe {
    std::variant<Fill, Open> method;
    int steps;
    uint64_t piece_size = kPieceBytes;
  };

  std::variant<Bytes, FileRange, Recipe, std::vector<std::string>> source;
  uint64_t size;

  const Recipe* recipe() const { return std::get_if<Recipe>(&source); }
  static int steps_over(std::span<const Tensor> operands);
};

struct Tensor::View {
  ElementType type;
  Ints dims;
  int64_t count;
  std::shared_ptr<const Storage> storage;
  std::shared_ptr<const TensorNotes> notes;
  mutable std::atomic<uint64_t> quick_hash = 0;  ///< Zero until it is known.
};

Tensor Tensor::over(ElementType type, Ints dims, Storage storage) {
  const int64_t count = element_count(dims).value();
  auto shared = std::make_shared<const Storage>(std::move(storage));
  return Tensor(std::make_shared<const View>(type, std::move(dims), count, std::move(shared)));
}

Tensor Tensor::filled(ElementType type, Ints dims, const Fill& fill) {
  const uint64_t size = checked_storage_size(type, dims);
  return over(type, std::move(dims), {make_bytes(size, fill), size});
}

Tensor Tensor::from_bytes(ElementType type, Ints dims, std::span<const std::byte> bytes) {
  if (bit_width(type) != 0 && bytes.size() != checked_storage_size(type, dims)) {
    throw std::length_error("a tensor's bytes do not fit its dimensions");
  }
  const auto copy = [&](std::span<std::byte> out) { std::ranges::copy(bytes, out.begin()); };
  return over(type, std::move(dims), {make_bytes(bytes.size(), copy), bytes.size()});
}

Tensor Tensor::from_strings(Ints dims, std::vector<std::string> strings) {
  uint64_t size = 0;
  for (const std::string& text : strings) size += text.size();
  return over(ElementType::String, std::move(dims), {std::move(strings), size});
}

Tensor Tensor::from_file(ElementType type, Ints dims, FileRange range) {
  const uint64_t size = range.length;
  if (size <= kSmallBytes) return over(type, std::move(dims), {read(range, 0, size), size});
  return over(type, std::move(dims), {std::move(range), size});
}

int Tensor::Storage::steps_over(std::span<const Tensor> operands) {
  int steps = 1;
  for (const Tensor& operand : operands) steps += operand.is_recipe() ? operand.view_->storage->recipe()->steps : 0;
  return steps;
}

bool Tensor::is_too_deep(std::span<const Tensor> operands) { return Storage::steps_over(operands) > kMaxRecipeSteps; }

Tensor Tensor::recipe(ElementType type, Ints dims, std::span<const Tensor> operands, Fill fill) {
  const uint64_t size = checked_storage_size(type, dims);
  if (size <= kSmallBytes || is_too_deep(operands)) return filled(type, std::move(dims), fill);
  return over(type, std::move(dims), {Storage::Recipe{std::move(fill), Storage::steps_over(operands)}, size});
}

Tensor Tensor::piecewise(ElementType type, Ints dims, std::span<const Tensor> operands, Open open,
                         uint64_t piece_size) {
  const uint64_t size = checked_storage_size(type, dims);
  if (size == 0) return from_bytes(type, std::move(dims), {});
  if (size <= kSmallBytes) return over(type, std::move(dims), {open()(0, size), size});
  if (straddles_bytes(type)) {
    return recipe(type, std::move(dims), operands, [open = std::move(open)](std::span<std::byte> out) {
      std::ranges::copy(open()(0, out.size()), out.begin());
    });
  }
  for (const Tensor& operand : operands) piece_size = std::max(piece_size, operand.piece_size());
  piece_size = (piece_size + kWidestElementBytes - 1) / kWidestElementBytes * kWidestElementBytes;
  const Tensor result =
      over(type, std::move(dims), {Storage::Recipe{std::move(open), Storage::steps_over(operands), piece_size}, size});
  return is_too_deep(operands) ? result.loaded() : result;
}

ElementType Tensor::type() const { return view_->type; }
const Ints& Tensor::dims() const { return view_->dims; }
int64_t Tensor::count() const { return view_->count; }
uint64_t Tensor::byte_size() const { return view_->storage->size; }
const FileRange* Tensor::file_range() const { return std::get_if<FileRange>(&view_->storage->source); }
bool Tensor::is_recipe() const { return view_->storage->recipe() != nullptr; }

Elements<std::byte> Tensor::bytes() const {
  const auto& source = view_->storage->source;
  if (const auto* in_memory = std::get_if<Bytes>(&source)) return *in_memory;
  if (const auto* range = std::get_if<FileRange>(&source)) return read(*range, 0, range->length);
  const Storage::Recipe* recipe = view_->storage->recipe();
  if (!recipe) return {};
  const Fill* fill = std::get_if<Fill>(&recipe->method);
  return fill ? make_bytes(byte_size(), *fill) : assemble(*this);
}

Tensor::Reader Tensor::open() const {
  if (const FileRange* range = file_range()) {
    return [range = *range](uint64_t offset, uint64_t size) { return read(range, offset, size); };
  }
  const Storage::Recipe* recipe = view_->storage->recipe();
  const Open* open_pieces = recipe ? std::get_if<Open>(&recipe->method) : nullptr;
  return open_pieces ? (*open_pieces)() : reader_over(bytes());
}

uint64_t Tensor::piece_size() const { return is_recipe() ? view_->storage->recipe()->piece_size : kPieceBytes; }

std::span<const std::string> Tensor::strings() const {
  const auto* all = std::get_if<std::vector<std::string>>(&view_->storage->source);
  return all ? *all : std::span<const std::string>();
}

Tensor Tensor::reshaped(Ints dims) const {
  if (element_count(dims) != count()) throw std::length_error("reshaping a tensor would change its count");
  return Tensor(std::make_shared<const View>(type(), std::move(dims), count(), view_->storage));
}

Tensor Tensor::loaded() const {
  return file_range() || is_recipe() ? over(type(), dims(), {bytes(), byte_size()}) : *this;
}

const TensorNotes& Tensor::notes() const {
  static const TensorNotes kNone;
  return view_->notes ? *view_->notes : kNone;
}

Tensor Tensor::with_notes(TensorNotes notes) const {
  if (notes == this->notes()) return *this;
  auto shared = std::make_shared<const TensorNotes>(std::move(notes));
  return Tensor(std::make_shared<const View>(type(), dims(), count(), view_->storage, std::move(shared)));
}

uint64_t Tensor::quick_hash() const {
  if (const uint64_t known = view_->quick_hash.load(std::memory_order_relaxed)) return known;
  Hasher hasher;
  hasher.add(type()).add(std::as_bytes(std::span(dims())));
  if (type() == ElementType::String) {
    for (const std::string& text : strings().first(std::min<size_t>(count(), kSampleBytes))) hasher.add(text);
  } else if (byte_size() <= kSmallBytes) {
    hasher.add(bytes());
  } else {
    // The middle, because embeddings and masks often begin and end with zeros.
    hasher.add(open()(byte_size() / 2 / kSampleBytes * kSampleBytes, kSampleBytes));
  }
  view_->quick_hash.store(hasher.digest(), std::memory_order_relaxed);
  return hasher.digest();
}

bool Tensor::identical_to(const Tensor& other) const {
  if (type() != other.type() || dims() != other.dims() || byte_size() != other.byte_size()) return false;
  if (view_->storage == other.view_->storage) return true;
  if (type() == ElementType::String) return std::ranges::equal(strings(), other.strings());
  if (bit_width(type()) == 0) return false;
  if (file_range() && other.file_range() && *file_range() == *other.file_range()) return true;
  if (byte_size() <= kPieceBytes) return std::ranges::equal(bytes(), other.bytes());
  const Reader left = open();
  const Reader right = other.open();
  const uint64_t step = std::max(piece_size(), other.piece_size());
  for (uint64_t offset = 0; offset < byte_size(); offset += step) {
    const uint64_t size = std::min(step, byte_size() - offset);
    if (std::memcmp(left(offset, size).data(), right(offset, size).data(), size) != 0) return false;
  }
  return true;
}

}  // namespace onnxmill
