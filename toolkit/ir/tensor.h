#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/annotations.h"
#include "ir/element_type.h"
#include "ir/elements.h"

namespace onnxmill {

struct FileRange;

using Ints = std::vector<int64_t>;

/// Empty if a dimension is negative, or if the tensor would be too large to address.
std::optional<int64_t> element_count(std::span<const int64_t> dims);

/// The bytes that `count` elements take. Elements narrower than a byte are packed from the low bits.
uint64_t storage_size(ElementType type, int64_t count);

struct ElementRange {
  int64_t first;
  int64_t count;
};

/// Which of `total` elements lie in the `size` bytes from `offset` on.
ElementRange elements_in(ElementType type, int64_t total, uint64_t offset, uint64_t size);

/// How a tensor appeared in its file, so that it can go back the same way.
struct TensorNotes {
  std::string name;  ///< Of a tensor in an attribute; an initializer is named by its value.
  Annotations annotations;
  bool in_typed_field = false;  ///< `float_data` and its kin rather than `raw_data`.
  bool was_external = false;

  bool operator==(const TensorNotes&) const = default;
};

/// An immutable array. Copies share their elements, and may be used from several threads.
///
/// The elements are in memory, or a range of a file, or a recipe over other tensors. The last two are produced on
/// each call of `bytes` or `elements` and not kept, so call once and hold the result for as long as it is needed.
/// Better still, go through a weight in pieces (pieces.h).
class Tensor {
 public:
  /// Writes every byte of its argument, which starts out uninitialized and is aligned for any element type.
  using Fill = std::function<void(std::span<std::byte>)>;
  /// Gives the `size` bytes from `offset` on, which must be whole elements and not none. Thread-safe.
  using Reader = std::function<Bytes(uint64_t offset, uint64_t size)>;
  using Open = std::function<Reader()>;

  /// Tensors of up to this many bytes are always in memory.
  static constexpr uint64_t kSmallBytes = 1024;
  /// A piece of this size stays in the cache from one step of a recipe to the next.
  static constexpr uint64_t kPieceBytes = 256 << 10;

  /// Runs `fill` now.
  static Tensor filled(ElementType type, Ints dims, const Fill& fill);
  static Tensor from_bytes(ElementType type, Ints dims, std::span<const std::byte> bytes);
  static Tensor from_strings(Ints dims, std::vector<std::string> strings);
  static Tensor from_file(ElementType type, Ints dims, FileRange range);

  /// Runs `fill` whenever the elements are needed, which may be as late as the writing of the model. So it must own
  /// what it uses, give the same bytes each time, and fail only if reading does. `operands` are the tensors that it
  /// reads; a small result, or one that would stack too many recipes, is computed at once.
  static Tensor recipe(ElementType type, Ints dims, std::span<const Tensor> operands, Fill fill);
  /// A recipe, under the same rules, whose pieces can be produced one by one. `open` prepares what they all need, which
  /// should be no larger than the result. Pieces are cut to `piece_size`, or to that of an operand if it is larger.
  static Tensor piecewise(ElementType type, Ints dims, std::span<const Tensor> operands, Open open,
                          uint64_t piece_size = kPieceBytes);
  /// Whether a recipe over these would stack too many others.
  static bool is_too_deep(std::span<const Tensor> operands);

  template <class T>
  static Tensor of(Ints dims, std::span<const T> values) {
    return from_bytes(element_type_of<T>(), std::move(dims), std::as_bytes(values));
  }
  template <class T>
  static Tensor scalar(T value) {
    return of<T>({}, {&value, 1});
  }
  /// A one-dimensional int64 tensor, as shapes and axes are.
  static Tensor list(const Ints& values) { return of<int64_t>({std::ssize(values)}, values); }

  ElementType type() const;
  const Ints& dims() const;
  int64_t rank() const { return std::ssize(dims()); }
  int64_t count() const;
  /// For strings, the sum of their lengths.
  uint64_t byte_size() const;

  /// Laid out as in `raw_data`. Empty for strings.
  Elements<std::byte> bytes() const;
  /// `T` must be as wide as an element; nothing is converted.
  template <class T>
  Elements<T> elements() const {
    return bytes().reinterpreted<T>();
  }
  std::span<const std::string> strings() const;

  /// For reading parts of `bytes`. A recipe that is not piecewise is computed now. Not for strings.
  Reader open() const;
  /// How much to read at a time: a multiple of the widest element.
  uint64_t piece_size() const;

  /// Null unless the elements lie in a file.
  const FileRange* file_range() const;
  bool is_recipe() const;

  /// The same elements, shared, under other dimensions of the same count.
  Tensor reshaped(Ints dims) const;
  /// The same tensor with its elements in memory.
  Tensor loaded() const;

  const TensorNotes& notes() const;
  Tensor with_notes(TensorNotes notes) const;

  /// Covers the type, the dimensions and a short sample, and is remembered. Identical tensors hash alike.
  uint64_t quick_hash() const;
  /// Same type, dimensions and bits: a NaN is identical to itself, and -0 is not identical to 0.
  bool identical_to(const Tensor& other) const;

 private:
  struct Storage;
  struct View;

  explicit Tensor(std::shared_ptr<const View> view) : view_(std::move(view)) {}
  static Tensor over(ElementType type, Ints dims, Storage storage);

  std::shared_ptr<const View> view_;
};

struct SparseTensor {
  Tensor values;
  Tensor indices;  ///< Int64: either [count] offsets into the dense tensor, or [count, rank] coordinates.
  Ints dims;
  Unmodeled unmodeled;

  bool identical_to(const SparseTensor& other) const {
    return dims == other.dims && values.identical_to(other.values) && indices.identical_to(other.indices);
  }
};

}  // namespace onnxmill
