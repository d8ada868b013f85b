#include "io/load.h"

#include <algorithm>

#include "io/codec.h"
#include "io/skeleton.h"
#include "io/tensor_files.h"
#include "io/text.h"
#include "io/wire.h"
#include "support/error.h"
#include "support/text.h"

namespace onnxmill {
namespace {

constexpr std::string_view kLfsPointerStart = "version https://git-lfs";

std::string read_start(const InputFile& file, uint64_t size) {
  std::string bytes(std::min(size, file.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string read_whole(const InputFile& file) {
  if (file.size() > kMaxMessageBytes) throw ModelError("the file is larger than 2 GiB");
  return read_start(file, file.size());
}

/// Line ends stay as they are, since they may be part of a string.
std::string read_text(const InputFile& file) {
  auto text = decode_text(read_whole(file));
  if (!text) throw ModelError("not valid ONNX text: {}", text.error());
  return std::move(*text);
}

}  // namespace

LoadedModel load_model(const std::filesystem::path& path, const LoadOptions& options) {
  TensorFiles files(path, options);
  const InputFile& file = *files.model_file();
  if (file.size() == 0) throw ModelError("the file is empty");
  if (read_start(file, kLfsPointerStart.size()) == kLfsPointerStart) {
    throw ModelError("the file is a Git LFS pointer, not a model; run `git lfs pull`");
  }
  auto model = decode_model(is_text_path(path) ? text_to_message(read_text(file)) : read_skeleton(file), &files);
  return {std::move(model), files.all()};
}

Tensor load_tensor(const std::filesystem::path& path) {
  TensorFiles files(path, {});
  return decode_tensor({read_whole(*files.model_file())}, &files);
}

namespace fs = std::filesystem;

std::shared_ptr<const std::unordered_set<std::string>> trusted_files(const std::vector<fs::path>& paths) {
  auto files = std::make_shared<std::unordered_set<std::string>>();
  const auto add = [&](const fs::path& file) {
    std::error_code leads_nowhere;
    if (const fs::path target = fs::canonical(file, leads_nowhere); !leads_nowhere) files->insert(target);
  };
  for (const fs::path& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      add(path);
    } else {
      for (fs::recursive_directory_iterator entry(path, error); !error && entry != decltype(entry)();
           entry.increment(error)) {
        add(entry->path());
      }
    }
    if (error) throw UsageError("--trust: cannot read {}: {}", path.string(), error.message());
  }
  return files;
}

}  // namespace onnxmill
