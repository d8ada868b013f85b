#include "bench/inference.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "batch/steps.h"
#include "io/save.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/temporary_folder.h"
#include "support/text.h"
#include "verify/verifier.h"

namespace onnxmill::bench {
namespace {

/// The fastest of several runs in a new worker, so that no two repetitions share a layout of memory.
double latency_of(const verify::Subject& model, const runtime::Data& inputs, const verify::Request& request) {
  // The first run plans the memory and the second first touches it, so the third is the first at full speed.
  constexpr int kLeastRuns = 3;
  constexpr int kMostRuns = 30;
  constexpr double kEnoughSeconds = 0.02;

  runtime::WorkerPool workers;
  runtime::Session session(workers, request.settings.session, request.scratch, {});
  if (const auto loaded = model.load(session, runtime::Mode::Deployed); !loaded)
    throw ModelError("{}", model.why_not_loaded("model", loaded.error()));
  double fastest = std::numeric_limits<double>::infinity();
  double total = 0;
  for (int run = 0; run < kLeastRuns || (run < kMostRuns && total < kEnoughSeconds); ++run) {
    const auto seconds = session.time(inputs);
    if (!seconds) throw ModelError("the model does not run: {}", seconds.error().message);
    fastest = std::min(fastest, *seconds);
    total += *seconds;
  }
  return std::max(fastest, 1e-9);
}

struct Written {
  uint64_t bytes = 0;
  Effects effects;  ///< Of all the passes on the way to it.
};

Written write_output(const InferenceTask& task, const std::filesystem::path& path) {
  Written written;
  const std::vector<StagePlan> stages = stage_plans_for(task.input, task.plan);
  StageWalk walk(task.input);
  walk.run(task.plan, std::span(stages).first(task.stage + 1), [&](const Model& model, size_t stage) {
    if (stage == task.stage) written.bytes = save_model(model, path, stages[stage].save).bytes;
  });
  for (const size_t stage : lineage_of(task.plan, task.stage)) {
    for (const PassStatistics& pass : walk.results()[stage].passes) written.effects |= pass.effects;
  }
  return written;
}

}  // namespace

Benchmark measure_inference(const InferenceTask& task, size_t repetitions) {
  const TemporaryFolder folder("inference", task.scratch);
  const std::filesystem::path path = (folder.path() / task.input.name.filename()).replace_extension(".onnx");
  const auto [bytes, effects] = write_output(task, path);

  const verify::Request request{
      .original = task.input.file,
      .settings = task.plan.stage_plan(task.stage, task.input.name).verify.value_or(verify::Settings()),
      .dir = task.input.name.parent_path(),
      .scratch = folder.path(),
      .load = task.load};
  runtime::WorkerPool workers;
  verify::Verifier verifier(workers, request, {});
  const verify::Verdict verdict = verifier.verify(path, effects);
  if (verdict.outcome == verify::Outcome::Failed) throw ModelError("verification failed: {}", verdict.reason);
  const verify::Subject output(path, task.load);
  const auto inputs = verifier.usual_inputs(output, effects);
  if (!inputs) throw ModelError("{}", verdict.reason);

  Benchmark benchmark{
      task.name,
      {.nodes_in = count_nodes(*task.input.model), .bytes_in = task.input.count_bytes(), .bytes_out = bytes}};
  for (const verify::OutputFigures& figures : verdict.outputs)
    benchmark.figures.errors[printable(figures.name)] = figures.relative_error.value_or(0);
  for (size_t repetition = 0; repetition < repetitions; ++repetition) {
    const double original = latency_of(verifier.original(), inputs->original, request);
    benchmark.samples.push_back({latency_of(output, inputs->candidate, request), original});
  }
  return benchmark;
}

}  // namespace onnxmill::bench
