#include "io/side_file_layout.h"

#include <algorithm>

#include "ir/walk.h"

namespace onnxmill {

SideFileLayout::SideFileLayout(const Model& model, uint64_t alignment) : alignment_(std::max<uint64_t>(alignment, 1)) {
  for_each_tensor(model, [&](const Tensor& tensor) {
    if (const auto source = source_of(tensor)) block_of_.emplace(*source, 0);
  });
  // In the order of their offsets, each joins the block that it overlaps, unless that would cost it its alignment.
  std::optional<size_t> open;
  for (auto& [source, block] : block_of_) {
    Source* whole = open ? &blocks_[*open].source : nullptr;
    const bool overlaps = whole && whole->origin == source.origin && source.offset < whole->offset + whole->length;
    if (overlaps && (source.offset - whole->offset) % alignment_for(source.length) == 0) {
      whole->length = std::max(whole->length, source.offset + source.length - whole->offset);
      block = *open;
      continue;
    }
    block = blocks_.size();
    blocks_.push_back({source});
    if (!overlaps) open = block;
  }
}

std::optional<SideFileLayout::Source> SideFileLayout::source_of(const Tensor& tensor) {
  if (const FileRange* range = tensor.file_range()) return Source{range->file.get(), range->offset, range->length};
  // Small tensors are read into memory at once, and those that were one range then have one address.
  if (tensor.is_recipe() || !tensor.notes().was_external) return std::nullopt;
  return Source{tensor.bytes().data(), 0, tensor.byte_size()};
}

uint64_t SideFileLayout::alignment_for(uint64_t length) const {
  constexpr uint64_t kSuitsAnyElement = 16;  // For runtimes that map the side file.
  return length >= alignment_ ? alignment_ : std::min(kSuitsAnyElement, alignment_);
}

uint64_t SideFileLayout::place(const Tensor& tensor) {
  const auto source = source_of(tensor);
  const auto known = source ? block_of_.find(*source) : block_of_.end();
  if (known == block_of_.end()) return append(tensor);
  auto& [whole, offset] = blocks_[known->second];
  if (!offset && whole == known->first) offset = append(tensor);
  if (!offset) {
    const FileRange range{tensor.file_range()->file, whole.offset, whole.length};
    offset = append(Tensor::from_file(ElementType::UInt8, {static_cast<int64_t>(whole.length)}, range));
  }
  return *offset + (known->first.offset - whole.offset);
}

uint64_t SideFileLayout::append(const Tensor& tensor) {
  const uint64_t step = alignment_for(tensor.byte_size());
  const uint64_t offset = (contents_.size() + step - 1) / step * step;
  contents_.add_zeros(offset - contents_.size());
  contents_.add(tensor);
  return offset;
}

}  // namespace onnxmill
