#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "io/load.h"
#include "passes/effects.h"
#include "runtime/session.h"
#include "verify/reference.h"
#include "verify/settings.h"
#include "verify/subject.h"
#include "verify/verdict.h"

namespace onnxmill::verify {

struct Request {
  std::filesystem::path original;
  Settings settings;
  /// What `{dir}` stands for in the settings' `data`: the original's folder within its input directory.
  std::filesystem::path dir;
  /// An existing folder for temporary files. If empty, the system's.
  std::filesystem::path scratch;
  LoadOptions load;
};

/// Compares other models with one original, in ONNX Runtime. The first of them settles the inputs, and the original's
/// results are kept, so that later ones cost only their own runs.
///
/// It keeps one single-threaded worker busy while its own thread waits, so it takes one core, as any other work on that
/// thread would. Whatever the runtime does is a verdict. All members throw ModelError if a model, a library or the
/// user's data cannot be read, and Cancelled.
class Verifier {
 public:
  Verifier(runtime::WorkerPool& workers, Request request, std::stop_token stop);

  /// Throws UsageError if the settings give sizes or ranges for something that the original lacks. That is a mistake
  /// where they are for one model, but not where they are for a zoo.
  void check_names() const;

  /// `effects` are those of every pass between the two models. Any other change of the interface is a failure.
  Verdict verify(const std::filesystem::path& candidate, const Effects& effects);
  /// Whether a candidate fails too, on no more inputs than showed the first failure.
  bool fails_likewise(const std::filesystem::path& candidate, const Effects& effects);
  /// The inputs of the original that showed the first failure; none if the models never ran.
  std::vector<const runtime::Data*> failing_inputs() const;

  /// The same inputs, as each of the two models takes them.
  struct InputPair {
    runtime::Data original;
    runtime::Data candidate;
  };
  /// The largest ordinary inputs of a comparison with `candidate`; empty if the models could not be run.
  std::optional<InputPair> usual_inputs(const Subject& candidate, const Effects& effects) const;
  /// As it was run: its inputs may be frozen, for one.
  const Subject& original() const { return original_; }

 private:
  Verdict examine(const std::filesystem::path& path, const Effects& effects, std::optional<size_t> only_sample);
  std::optional<Verdict> run_original(const Correspondence& correspondence, const Effects& effects);

  Request request_;
  std::stop_token stop_;
  Subject original_;
  std::set<std::string> draws_;  ///< The names of the original's random results.
  std::optional<bool> draws_by_name_;
  runtime::Session session_;
  std::optional<Reference> reference_;
  std::optional<size_t> witness_;  ///< The sample that showed the first failure, if one did by itself.
};

/// The memory to set aside for verifying a model of this size, side files included. The worker holds one model at a
/// time, and may hold its weights twice while it loads them.
constexpr uint64_t memory_needed(uint64_t model_bytes) { return (uint64_t{96} << 20U) + (2 * model_bytes); }

}  // namespace onnxmill::verify
