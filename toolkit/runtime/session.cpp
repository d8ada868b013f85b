#include "runtime/session.h"

#include <algorithm>

#include "io/save.h"
#include "io/text.h"
#include "ir/walk.h"
#include "support/error.h"

namespace onnxmill::runtime {
namespace {

constexpr uint64_t kLargeBytes = uint64_t{32} << 20U;

Message::Kind request_to_load(Mode mode) {
  if (mode == Mode::Plain) return Message::Kind::Load;
  return mode == Mode::Optimized ? Message::Kind::LoadOptimized : Message::Kind::LoadDeployed;
}

}  // namespace

Session::Session(WorkerPool& pool, SessionSettings settings, std::filesystem::path scratch, std::stop_token stop)
    : pool_(pool), settings_(std::move(settings)), scratch_(std::move(scratch)), stop_(std::move(stop)) {
  for (const auto& library : settings_.custom_ops) {
    if (!stamp_of(library)) throw ModelError("the custom-operator library {} does not exist", library.string());
  }
  if (settings_.runtime.empty()) return;
  if (const auto started = ensure_worker(); !started) {
    throw ModelError("cannot use {} as the runtime: {}", settings_.runtime.string(), started.error().message);
  }
}

Session::~Session() {
  // A custom library may leave anything behind, and the memory that a large model took is not always given back.
  if (worker_ && settings_.custom_ops.empty() && most_bytes_ <= kLargeBytes) {
    try {
      if (ask({.kind = Message::Kind::Unload}, settings_.timeout)) pool_.give_back(std::move(worker_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the worker ends instead.
    }
  }
  worker_.reset();  // Before the copies go.
}

std::expected<void, WorkerFailure> Session::load(const LoadedModel& model, Mode mode) {
  const std::filesystem::path& path = model.files.front()->path();
  if (!is_text_path(path)) {
    most_bytes_ = std::max(most_bytes_, weight_bytes(*model.model));
    auto loaded = load_file(path, mode);
    // The runtime refuses some side files that are in order: those behind a sandbox's links, and those with shapes.
    if (loaded || loaded.error().kind != WorkerFailure::Kind::Refused || model.files.size() == 1) return loaded;
  }
  return load(*model.model, mode);
}

std::expected<void, WorkerFailure> Session::load(const Model& model, Mode mode) {
  return load_file(write_copy(model), mode);
}

std::expected<Data, WorkerFailure> Session::run(const Data& inputs, std::optional<double> seconds) {
  if (!worker_) {
    if (const auto reloaded = ask(last_load_, settings_.timeout); !reloaded) return std::unexpected(reloaded.error());
  }
  auto answer = ask({.kind = Message::Kind::Run, .data = inputs},
                    std::min(settings_.timeout, seconds.value_or(settings_.timeout)));
  if (!answer) return std::unexpected(answer.error());
  uint64_t bytes = 0;
  for (const auto& [name, datum] : answer->data) bytes += datum.bytes.size();
  most_bytes_ = std::max(most_bytes_, bytes);
  return std::move(answer->data);
}

std::expected<double, WorkerFailure> Session::time(const Data& inputs) {
  return ask({.kind = Message::Kind::Time, .data = inputs}, settings_.timeout).transform([](const Message& answer) {
    return std::stod(answer.words.at(0)) * 1e-9;
  });
}

std::expected<void, WorkerFailure> Session::ensure_worker() {
  if (worker_) return {};
  auto taken = pool_.take(settings_.runtime, stop_);
  if (!taken) return std::unexpected(taken.error());
  worker_ = std::move(*taken);
  runtime_version_ = worker_->runtime_version();
  return {};
}

std::expected<Message, WorkerFailure> Session::ask(const Message& request, double seconds) {
  auto answer = ensure_worker().and_then([&] { return worker_->ask(request, seconds, stop_); });
  if (answer) return answer;
  has_lost_worker_ |= answer.error().kind == WorkerFailure::Kind::Lost;
  if (answer.error().ended_worker()) worker_.reset();
  return answer;
}

std::expected<void, WorkerFailure> Session::load_file(const std::filesystem::path& path, Mode mode) {
  ++load_count_;
  last_load_ = {.kind = request_to_load(mode), .words = {std::filesystem::absolute(path).string()}};
  for (const auto& library : settings_.custom_ops) last_load_.words.push_back(std::filesystem::absolute(library));
  return ask(last_load_, settings_.timeout).transform([](const Message& /*done*/) {});
}

std::filesystem::path Session::write_copy(const Model& model) {
  if (!copies_) copies_.emplace("onnxmill-verify", scratch_);
  // The runtime may still have the last copy mapped, so that one is unlinked rather than overwritten.
  auto path = copies_->path() / "model.onnx";
  std::filesystem::remove(path);
  std::filesystem::remove(side_file_of(path));
  // It maps a side file, which is quicker than parsing large weights.
  const uint64_t bytes = weight_bytes(model);
  most_bytes_ = std::max(most_bytes_, bytes);
  save_model(model, path, {.external_data = bytes > kLargeBytes ? ExternalData::Always : ExternalData::Auto}, stop_);
  return path;
}

}  // namespace onnxmill::runtime
