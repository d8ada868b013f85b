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

namespace onnxmill {

struct FileRange;

using Ints = std::vector<int64_t>;

/// Empty if a dimension is negative, or if the tensor would be too large to address.
std::optional<int64_t> element_count(std::span<const int64_t> dims);

/// The bytes that `count` elements take. Elements narrower than a byte are packed from the low bits.
uint64_t storage_size(ElementType type, int64_t count);

/// A read-only array that keeps its memory alive.
template <class T>
class Elements {
 public:
  Elements() = default;
  Elements(std::shared_ptr<const void> owner, std::span<const T> view) : owner_(std::move(owner)), view_(view) {}

  const T* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t index) const { return view_[index]; }

  template <class U>
  Elements<U> reinterpreted() const {
    return {owner_, {reinterpret_cast<const U*>(data()), view_.size_bytes() / sizeof(U)}};
  }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const T> view_;
};

/// How a tensor appeared in its file, so that it can go back the same way.
struct TensorNotes {
  std::string name;  ///< Of a tensor in an attribute; an initializer is named by its value.
  Annotations annotations;
  bool in_typed_field = false;  ///< `float_data` and its kin rather than `raw_data`.
  bool was_external = false;
};

/// An immutable array. Copies share their elements, and may be used from several threads.
///
/// The elements are in memory, or a range of a file, or a recipe over other tensors. The last two are produced on
/// each call of `bytes` or `elements` and not kept, so call once and hold the result for as long as it is needed.
class Tensor {
 public:
  /// Writes every byte of its argument, which starts out uninitialized and is aligned for any element type.
  using Fill = std::function<void(std::span<std::byte>)>;

  /// Tensors of up to this many bytes are always in memory.
  static constexpr uint64_t kSmallBytes = 1024;

  /// Runs `fill` now.
  static Tensor filled(ElementType type, Ints dims, const Fill& fill);
  static Tensor from_bytes(ElementType type, Ints dims, std::span<const std::byte> bytes);
  static Tensor from_strings(Ints dims, std::vector<std::string> strings);
  static Tensor from_file(ElementType type, Ints dims, FileRange range);

  /// Runs `fill` whenever the elements are needed, which may be as late as the writing of the model. So it must own
  /// what it uses, give the same bytes each time, and fail only if reading does. `operands` are the tensors that it
  /// reads; a small result, or one that would stack too many recipes, is computed at once.
  static Tensor recipe(ElementType type, Ints dims, std::span<const Tensor> operands, Fill fill);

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

  /// Null unless the elements lie in a file.
  const FileRange* file_range() const;
  bool is_recipe() const;

  /// The same elements, shared, under other dimensions of the same count.
  Tensor reshaped(Ints dims) const;
  /// The same tensor with its elements in memory.
  Tensor loaded() const;

  const TensorNotes& notes() const;
  Tensor with_notes(TensorNotes notes) const;

  /// Covers the type, the dimensions and a short sample, so it is cheap except for recipes, which it has to compute.
  /// Identical tensors hash alike.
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
};

}  // namespace onnxmill
