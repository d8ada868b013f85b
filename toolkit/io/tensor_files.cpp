#include "io/tensor_files.h"

#include <algorithm>

#include "support/error.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Empty if the path leads nowhere.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path.empty() ? "." : path, ignored);
}

bool is_under(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

FileRange checked_range(std::shared_ptr<const InputFile> file, uint64_t offset, uint64_t length) {
  if (offset > file->size() || length > file->size() - offset) {
    throw ModelError("it needs {} bytes at offset {} of {}, which has only {}", length, offset, file->path().string(),
                     file->size());
  }
  return {std::move(file), offset, length};
}

}  // namespace

TensorFiles::TensorFiles(const fs::path& model_path, LoadOptions options)
    : options_(std::move(options)), files_{std::make_shared<const InputFile>(model_path, options_.descriptors)} {}

FileRange TensorFiles::in_model_file(uint64_t offset, uint64_t length) const {
  return checked_range(model_file(), offset, length);
}

FileRange TensorFiles::in_side_file(const std::string& location, uint64_t offset, std::optional<uint64_t> length) {
  auto& file = by_location_[fs::path(location).lexically_normal()];
  if (!file) file = files_.emplace_back(open_side_file(location));
  return checked_range(file, offset, length.value_or(file->size() - std::min(offset, file->size())));
}

Tensor TensorFiles::tensor_in(const FileRange& range, ElementType type, Ints dims) {
  if (range.length > Tensor::kSmallBytes) return Tensor::from_file(type, std::move(dims), range);
  const std::tuple key(range.file.get(), range.offset, range.length, type, element_count(dims).value_or(0));
  if (const auto known = small_tensors_.find(key); known != small_tensors_.end())
    return known->second.reshaped(std::move(dims));
  return small_tensors_.emplace(key, Tensor::from_file(type, std::move(dims), range)).first->second;
}

std::shared_ptr<const InputFile> TensorFiles::open_side_file(const std::string& location) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (location.empty() || location.contains('\0')) throw ModelError("it is external but names no valid side file");
  if (relative.is_absolute()) throw ModelError(R"(its side file "{}" is an absolute path)", location);
  if (*relative.begin() == "..") throw ModelError(R"(its side file "{}" leaves the model's folder)", location);
  // Beside the path as given: in a download cache the model is a link, and its target has no such sibling.
  const fs::path path = model_file()->path().parent_path() / relative;
  if (!resolved(path).empty() && !may_read(path)) {
    throw ModelError(R"(its side file "{}" is a link to {}, outside the model's folder)", location,
                     resolved(path).string());
  }
  return std::make_shared<const InputFile>(path, options_.descriptors);
}

// A model from a stranger must not be able to pull other files of this machine into an output.
bool TensorFiles::may_read(const fs::path& side_file) const {
  const fs::path target = resolved(side_file);
  const fs::path& model = model_file()->path();
  return is_under(target, resolved(model.parent_path())) || is_under(target, resolved(model).parent_path()) ||
         (options_.trusted_files && options_.trusted_files->contains(target));
}

}  // namespace onnxmill
