#pragma once

#include <expected>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "io/load.h"
#include "passes/options.h"
#include "runtime/session.h"
#include "verify/correspondence.h"
#include "verify/lineage.h"

namespace onnxmill::verify {

/// One of the two models that are compared, and how it gets into the runtime.
class Subject {
 public:
  /// Throws ModelError.
  Subject(const std::filesystem::path& path, const LoadOptions& options);

  const Model& model() const { return *file_.model; }
  const Lineage& lineage(const std::string& output) const { return lineages_.at(output); }
  /// Of all outputs together.
  Lineage whole_lineage() const;

  /// See instrument.h.
  void fix_draws(bool by_name);
  /// Makes constants of those of `values` that are still its inputs.
  void freeze_inputs(TextMap values);
  /// Makes outputs of the inner values at which an extracted part begins or ends.
  void expose_inner_values(const Correspondence& correspondence);

  /// Float16 is really rounded in the plain mode. The optimized mode runs the model as its users would.
  std::expected<void, runtime::WorkerFailure> load(runtime::Session& session, runtime::Mode mode) const;
  /// Loads the plain model with `add_nudges` applied, and gives what that gives.
  std::expected<std::set<ElementType>, runtime::WorkerFailure> load_with_nudges(runtime::Session& session) const;

  /// `role` is "original" or "new model".
  std::string why_not_loaded(std::string_view role, const runtime::WorkerFailure& failure) const;

 private:
  LoadedModel file_;
  std::map<std::string, Lineage> lineages_;
  bool is_edited_ = false;
};

}  // namespace onnxmill::verify
