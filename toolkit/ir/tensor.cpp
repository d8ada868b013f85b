#include "ir/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <variant>

#include "support/hash.h"
#include "support/input_file.h"

namespace onnxmill {
namespace {

/// Leaves room to count bits in an int64.
constexpr int64_t kMaxElements = int64_t{1} << 55;
/// Bounds both the recursion and the repeated work of reading a recipe whose operands are recipes.
constexpr int kMaxRecipeSteps = 32;
constexpr uint64_t kSampleBytes = 64;
constexpr uint64_t kCompareStepBytes = 1 << 20;

using Bytes = Elements<std::byte>;

Bytes produce(uint64_t size, const Tensor::Fill& fill) {
  // Allocated as max_align_t, because make_shared aligns an array of bytes to one byte only.
  const auto memory = std::make_shared_for_overwrite<std::max_align_t[]>((size / sizeof(std::max_align_t)) + 1);
  const std::span bytes(reinterpret_cast<std::byte*>(memory.get()), size);
  fill(bytes);
  return {memory, bytes};
}

Bytes read(const FileRange& range, uint64_t offset, uint64_t size) {
  return produce(size, [&](std::span<std::byte> out) { range.file->read(range.offset + offset, out); });
}

/// Hands out a tensor's bytes a piece at a time, without loading all of one that lies in a file.
class PieceReader {
 public:
  explicit PieceReader(const Tensor& tensor) : range_(tensor.file_range()), whole_(range_ ? Bytes() : tensor.bytes()) {}

  Bytes piece(uint64_t offset, uint64_t size) const {
    return range_ ? read(*range_, offset, size) : Bytes(nullptr, {whole_.data() + offset, size});
  }

 private:
  const FileRange* range_;
  Bytes whole_;
};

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
    if (dim < 0 || dim > kMaxElements / nonzero_product) return std::nullopt;
    empty |= dim == 0;
    nonzero_product *= std::max<int64_t>(dim, 1);
  }
  return empty ? 0 : nonzero_product;
}

uint64_t storage_size(ElementType type, int64_t count) {
  return ((static_cast<uint64_t>(count) * bit_width(type)) + 7) / 8;
}

struct Tensor::Storage {
  struct Recipe {
    Fill fill;
    int steps;
  };

  std::variant<Bytes, FileRange, Recipe, std::vector<std::string>> source;
  uint64_t size;
};

struct Tensor::View {
  ElementType type;
  Ints dims;
  int64_t count;
  std::shared_ptr<const Storage> storage;
  std::shared_ptr<const TensorNotes> notes;
};

Tensor Tensor::over(ElementType type, Ints dims, Storage storage) {
  const int64_t count = element_count(dims).value();
  auto shared = std::make_shared<const Storage>(std::move(storage));
  return Tensor(std::make_shared<const View>(type, std::move(dims), count, std::move(shared)));
}

Tensor Tensor::filled(ElementType type, Ints dims, const Fill& fill) {
  const uint64_t size = checked_storage_size(type, dims);
  return over(type, std::move(dims), {produce(size, fill), size});
}

Tensor Tensor::from_bytes(ElementType type, Ints dims, std::span<const std::byte> bytes) {
  if (bit_width(type) != 0 && bytes.size() != checked_storage_size(type, dims)) {
    throw std::length_error("a tensor's bytes do not fit its dimensions");
  }
  const auto copy = [&](std::span<std::byte> out) { std::ranges::copy(bytes, out.begin()); };
  return over(type, std::move(dims), {produce(bytes.size(), copy), bytes.size()});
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

Tensor Tensor::recipe(ElementType type, Ints dims, std::span<const Tensor> operands, Fill fill) {
  int steps = 1;
  for (const Tensor& operand : operands) {
    if (const auto* nested = std::get_if<Storage::Recipe>(&operand.view_->storage->source)) steps += nested->steps;
  }
  const uint64_t size = checked_storage_size(type, dims);
  if (size <= kSmallBytes || steps > kMaxRecipeSteps) return filled(type, std::move(dims), fill);
  return over(type, std::move(dims), {Storage::Recipe{std::move(fill), steps}, size});
}

ElementType Tensor::type() const { return view_->type; }
const Ints& Tensor::dims() const { return view_->dims; }
int64_t Tensor::count() const { return view_->count; }
uint64_t Tensor::byte_size() const { return view_->storage->size; }
const FileRange* Tensor::file_range() const { return std::get_if<FileRange>(&view_->storage->source); }
bool Tensor::is_recipe() const { return std::holds_alternative<Storage::Recipe>(view_->storage->source); }

Elements<std::byte> Tensor::bytes() const {
  const auto& source = view_->storage->source;
  if (const auto* in_memory = std::get_if<Bytes>(&source)) return *in_memory;
  if (const auto* range = std::get_if<FileRange>(&source)) return read(*range, 0, range->length);
  if (const auto* steps = std::get_if<Storage::Recipe>(&source)) return produce(byte_size(), steps->fill);
  return {};
}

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
  auto shared = std::make_shared<const TensorNotes>(std::move(notes));
  return Tensor(std::make_shared<const View>(type(), dims(), count(), view_->storage, std::move(shared)));
}

uint64_t Tensor::quick_hash() const {
  Hasher hasher;
  hasher.add(type()).add(std::as_bytes(std::span(dims())));
  if (type() == ElementType::String) {
    for (const std::string& text : strings().first(std::min<size_t>(count(), kSampleBytes))) hasher.add(text);
  } else if (byte_size() <= kSmallBytes) {
    hasher.add(bytes());
  } else {
    // The middle, because embeddings and masks often begin and end with zeros.
    hasher.add(PieceReader(*this).piece(byte_size() / 2, kSampleBytes));
  }
  return hasher.digest();
}

bool Tensor::identical_to(const Tensor& other) const {
  if (type() != other.type() || dims() != other.dims() || byte_size() != other.byte_size()) return false;
  if (view_->storage == other.view_->storage) return true;
  if (type() == ElementType::String) return std::ranges::equal(strings(), other.strings());
  if (bit_width(type()) == 0) return false;
  if (file_range() && other.file_range() && *file_range() == *other.file_range()) return true;
  const PieceReader left(*this);
  const PieceReader right(other);
  for (uint64_t offset = 0; offset < byte_size(); offset += kCompareStepBytes) {
    const uint64_t size = std::min(kCompareStepBytes, byte_size() - offset);
    if (std::memcmp(left.piece(offset, size).data(), right.piece(offset, size).data(), size) != 0) return false;
  }
  return true;
}

}  // namespace onnxmill
