#include "runtime/session.h"

#include <cstdlib>

#include "io/save.h"
#include "io/text.h"
#include "support/error.h"

namespace onnxmill::runtime {

Session::~Session() {
  worker_.reset();
  std::error_code ignored;
  if (!copies_.empty()) std::filesystem::remove_all(copies_, ignored);
}

std::expected<void, Mishap> Session::load(const LoadedModel& model, bool edited) {
  for (const auto& file : model.files) bytes_handled_ += file->size();
  const std::filesystem::path& path = model.files.front()->path();
  if (!edited && !is_text_path(path)) {
    auto loaded = load_file(path);
    // The runtime refuses some side files that are in order: those behind a sandbox's links, and those with shapes.
    if (loaded || loaded.error().kind != Mishap::Kind::Refused || model.files.size() == 1) return loaded;
  }
  return load_file(write_copy(*model.model));
}

std::expected<Data, Mishap> Session::run(const Data& inputs) {
  auto answer = worker_->ask({.kind = Message::Kind::Run, .data = inputs}, settings_.timeout, stop_);
  if (!answer) return note(answer.error());
  for (const auto& [name, datum] : answer->data) bytes_handled_ += datum.bytes.size();
  return std::move(answer->data);
}

void Session::close() {
  // A custom library may leave anything behind, and the memory that a large model took is not always given back.
  constexpr uint64_t kLargeBytes = uint64_t{32} << 20U;
  if (!worker_ || !settings_.custom_ops.empty() || bytes_handled_ > kLargeBytes) return;
  if (worker_->ask({.kind = Message::Kind::Unload}, settings_.timeout, stop_)) {
    pool_.give_back(std::move(worker_));
  }
}

std::unexpected<Mishap> Session::note(const Mishap& mishap) {
  has_lost_worker_ |= mishap.kind == Mishap::Kind::Lost;
  return std::unexpected(mishap);
}

std::expected<void, Mishap> Session::load_file(const std::filesystem::path& path) {
  if (!worker_) {
    auto taken = pool_.take(stop_);
    if (!taken) return note(taken.error());
    worker_ = std::move(*taken);
  }
  Message message{.kind = Message::Kind::Load, .words = {std::filesystem::absolute(path).string()}};
  for (const auto& library : settings_.custom_ops) {
    message.words.push_back(std::filesystem::absolute(library).string());
  }
  const auto answer = worker_->ask(message, settings_.timeout, stop_);
  if (!answer) return note(answer.error());
  return {};
}

std::filesystem::path Session::write_copy(const Model& model) {
  if (copies_.empty()) {
    const auto parent = scratch_.empty() ? std::filesystem::temp_directory_path() : scratch_;
    std::string name = (parent / "onnxmill-verify-XXXXXX").string();
    if (!::mkdtemp(name.data())) {
      throw ModelError("cannot make a folder in {}: {}", parent.string(), last_system_error());
    }
    copies_ = name;
  }
  // The runtime may still have the last copy mapped, so that one is unlinked rather than overwritten.
  auto path = copies_ / "model.onnx";
  std::filesystem::remove(path);
  std::filesystem::remove(side_file_of(path));
  save_model(model, path, {}, stop_);
  return path;
}

}  // namespace onnxmill::runtime
