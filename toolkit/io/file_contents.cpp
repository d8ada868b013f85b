#include "io/file_contents.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "ir/pieces.h"
#include "support/output_file.h"
#include "support/overloaded.h"
#include "support/parallel.h"

namespace onnxmill {
namespace {

/// The kernel caches a write of this size, at a multiple of it, as one large page. That takes half the time of copying
/// inside the kernel, which goes by 64 KiB, and the chunk still fits the processor's cache.
constexpr uint64_t kChunkBytes = 512 << 10;
/// A part below this size is not worth a write of its own.
constexpr uint64_t kLeastOwnWrite = 64 << 10;

}  // namespace

/// Cuts the contents into steps: a chunk of whatever parts lie in it, a piece of a recipe, or a range for the kernel.
class FileContents::Writer {
 public:
  Writer(std::span<const Part> parts, OutputFile& file) : parts_(parts), file_(file) {}

  PreparingStep next_step() {
    while (!parts_.empty() && parts_.front().end <= position_) parts_ = parts_.subspan(1);
    if (parts_.empty()) return nullptr;
    if (!stands_alone(parts_.front())) return next_chunk();
    if (const auto* range = std::get_if<FileRange>(&parts_.front().source)) {
      position_ += range->length;
      return [this, range] { return [this, range] { file_.copy(*range); }; };
    }
    return next_piece(std::get<Tensor>(parts_.front().source));
  }

 private:
  bool stands_alone(const Part& part) const {
    if (part.end - part.start < kLeastOwnWrite) return false;
    if (const auto* range = std::get_if<FileRange>(&part.source)) return file_.gains_by_copy(*range, part.start);
    const auto* tensor = std::get_if<Tensor>(&part.source);
    return tensor && tensor->is_recipe();
  }

  FinishingStep writing(Bytes bytes) const {
    return [this, bytes = std::move(bytes)] { file_.write(bytes); };
  }

  PreparingStep next_piece(const Tensor& recipe) {
    const uint64_t offset = position_ - parts_.front().start;
    if (offset == 0) pieces_ = std::make_shared<const Pieces>(recipe);
    position_ = std::min(position_ + recipe.piece_size(), parts_.front().end);
    auto pieces = position_ == parts_.front().end ? std::move(pieces_) : pieces_;
    return
        [this, pieces = std::move(pieces), index = offset / recipe.piece_size()] { return writing((*pieces)[index]); };
  }

  PreparingStep next_chunk() {
    const uint64_t start = position_;
    const uint64_t limit = ((start / kChunkBytes) + 1) * kChunkBytes;
    const auto beyond =
        std::ranges::find_if(parts_, [&](const Part& part) { return part.start >= limit || stands_alone(part); });
    const std::span parts(parts_.begin(), beyond);
    position_ = std::min(limit, parts.back().end);
    return [this, parts, start, size = position_ - start] {
      return writing(make_bytes(size, [&](std::span<std::byte> chunk) {
        for (const Part& part : parts) {
          const uint64_t from = std::max(part.start, start);
          fill(part, from - part.start, chunk.subspan(from - start, std::min(part.end, start + size) - from));
        }
      }));
    };
  }

  static void fill(const Part& part, uint64_t offset, std::span<std::byte> out) {
    std::visit(Overloaded{
                   [&](std::monostate) { std::ranges::fill(out, std::byte{}); },
                   [&](std::string_view bytes) { std::memcpy(out.data(), bytes.data() + offset, out.size()); },
                   [&](const FileRange& range) { range.file->read(range.offset + offset, out); },
                   [&](const Tensor& tensor) { std::memcpy(out.data(), tensor.bytes().data() + offset, out.size()); },
               },
               part.source);
  }

  std::span<const Part> parts_;  ///< From the one at `position_` on.
  OutputFile& file_;
  uint64_t position_ = 0;
  std::shared_ptr<const Pieces> pieces_;  ///< Of the recipe at `position_`.
};

void FileContents::add(std::string_view bytes) { add_part(bytes.size(), bytes); }
void FileContents::add_zeros(uint64_t count) { add_part(count, {}); }

void FileContents::add(const Tensor& tensor) {
  tensor.file_range() ? add(*tensor.file_range()) : add_part(tensor.byte_size(), tensor);
}

void FileContents::add(FileRange range) {
  const uint64_t length = range.length;
  add_part(length, std::move(range));
}

void FileContents::add_part(uint64_t length, decltype(Part::source) source) {
  if (length > 0) parts_.push_back({size_, size_ + length, std::move(source)});
  size_ += length;
}

void FileContents::write(const std::filesystem::path& path, const std::stop_token& stop) const {
  uint64_t largest_step = kChunkBytes;
  for (const Part& part : parts_) {
    if (const auto* tensor = std::get_if<Tensor>(&part.source))
      largest_step = std::max(largest_step, tensor->piece_size());
  }
  OutputFile file(path, stop);
  file.reserve(size_);
  Writer writer(parts_, file);
  // Waking another thread takes longer than writing a few chunks.
  run_in_order(size_ <= 4 * kChunkBytes ? 1 : pieces_in_flight(largest_step), [&] { return writer.next_step(); });
  file.close();
}

}  // namespace onnxmill
