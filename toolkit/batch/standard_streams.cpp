#include "batch/standard_streams.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "io/wire.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/output_file.h"
#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// What a pipe holds.
constexpr size_t kStreamPiece = 64 << 10U;

/// Unlike a blocking call, this notices an interruption.
void wait_for_stream(int stream, int16_t event, const std::stop_token& stop) {
  constexpr int kMilliseconds = 100;
  pollfd waiting{.fd = stream, .events = event};
  while (::poll(&waiting, 1, kMilliseconds) == 0) throw_if_stopped(stop);
  throw_if_stopped(stop);
}

void receive_standard_input(const fs::path& path, const std::stop_token& stop) {
  OutputFile file(path);
  std::string piece(kStreamPiece, '\0');
  for (ssize_t count = 1; count != 0;) {
    wait_for_stream(STDIN_FILENO, POLLIN, stop);
    count = ::read(STDIN_FILENO, piece.data(), piece.size());
    if (count < 0 && errno != EINTR) throw Error("cannot read standard input: {}", last_system_error());
    if (count > 0) file.write(std::string_view(piece).substr(0, static_cast<size_t>(count)));
    if (file.position() > kMaxMessageBytes) throw Error("standard input holds more than the 2 GiB that a model may be");
  }
  file.close();
}

void send_to_standard_output(const fs::path& path, const std::stop_token& stop) {
  const InputFile file(path, std::make_shared<DescriptorCache>());
  const Descriptor out(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  std::string piece;
  for (uint64_t offset = 0; offset < file.size(); offset += piece.size()) {
    piece.resize(std::min<uint64_t>(kStreamPiece, file.size() - offset));
    file.read(offset, std::as_writable_bytes(std::span(piece)));
    wait_for_stream(out.get(), POLLOUT, stop);
    if (!write_all(out, piece)) throw Error("cannot write to standard output: {}", last_system_error());
  }
}

void check_standard_output(const RunOptions& options, const Plan& plan) {
  const std::vector<std::string>& inputs = options.inputs.arguments;
  std::error_code ignored;
  if (inputs.size() > 1 || inputs.front().starts_with('@') || fs::is_directory(inputs.front(), ignored))
    throw UsageError("standard output takes one model, so -o - needs one model file as input");
  const auto outputs =
      std::ranges::count_if(plan.stages(), [](const Stage& stage) { return stage.output.has_value(); });
  if (outputs > 1)
    throw UsageError("standard output takes one model, but the pipeline has {} outputs; name a directory", outputs);
  if (::isatty(STDOUT_FILENO) != 0) throw UsageError("-o - would write a model to the terminal; redirect it");
  struct stat out{};
  ::fstat(STDOUT_FILENO, &out);
  for (const fs::path& report : options.reports) {
    struct stat other{};
    if (::stat(report.c_str(), &other) == 0 && other.st_dev == out.st_dev && other.st_ino == out.st_ino &&
        !S_ISCHR(out.st_mode))
      throw UsageError("the model and the report {} cannot both go to standard output", report.string());
  }
}

}  // namespace

fs::path StandardStreams::temporary(std::string_view name) {
  if (!folder_) folder_.emplace("onnxmill");
  return folder_->path() / name;
}

void StandardStreams::redirect_input(InputOptions& inputs, const std::stop_token& stop) {
  if (!std::ranges::contains(inputs.arguments, kStandardStream)) return;
  if (inputs.arguments.size() > 1) throw UsageError("- stands for standard input, which must be the only input");
  if (inputs.base_dir) throw UsageError("standard input has no path below --base-dir");
  if (::isatty(STDIN_FILENO) != 0) throw UsageError("- would read a model from the terminal; redirect standard input");
  input_ = temporary("stdin.onnx");
  receive_standard_input(input_, stop);
  inputs.arguments = {input_};
}

void StandardStreams::redirect(RunOptions& options, const Plan& plan, const std::stop_token& stop) {
  const bool reads = std::ranges::contains(options.inputs.arguments, kStandardStream);
  const bool writes = options.out == kStandardStream;
  if (options.depfile && (reads || writes)) throw UsageError("--depfile lists files, and - is no file");
  if (writes) {
    check_standard_output(options, plan);
    options.out = output_ = temporary("stdout.onnx");
  }
  redirect_input(options.inputs, stop);
  options.no_state |= reads;
}

void StandardStreams::finish(RunResult& result, const std::stop_token& stop) const {
  if (!folder_) return;
  for (OutputResult& output : result.outputs) {
    try {
      if (!output_.empty() && output.status == Status::Ok) send_to_standard_output(output_, stop);
    } catch (const Cancelled&) {
      output.status = Status::Cancelled;
    } catch (const Error& error) {
      output.status = Status::Failed;
      output.error = error.what();
    }
    for (std::string* text : {&output.input, &output.output, &output.error}) *text = as_given(*text);
  }
}

std::string StandardStreams::as_given(std::string text) const {
  if (!folder_) return text;
  const std::string folder = folder_->path() / "";
  const bool misses_side_file = !input_.empty() && text.contains(folder) && !text.contains(input_.native()) &&
                                (output_.empty() || !text.contains(output_.native()));
  for (const auto& [path, shown] :
       {std::pair(input_.native(), kStandardStream), {output_, kStandardStream}, {folder, ""}})
    if (!path.empty()) text = absl::StrReplaceAll(text, {{path, shown}});
  return misses_side_file ? text + "; no side file comes with standard input, so name the model's file instead" : text;
}

}  // namespace onnxmill
