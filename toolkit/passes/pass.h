#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <typeindex>
#include <utility>
#include <vector>

#include "ir/model.h"
#include "passes/effects.h"
#include "passes/options.h"
#include "passes/warnings.h"
#include "rewrite/pattern.h"
#include "rewrite/rewriter.h"

namespace onnxmill {

namespace runtime {
class Sampler;
struct ModelPlace;
}  // namespace runtime

/// A weight that a lossy pass has left more precise than it was asked to.
struct Spared {
  std::string weight;
  std::string node;  ///< Of a layer that reads it.
  std::string form;
  std::string reason;
};

/// Everything that passes share while one stage works on one model.
class PassContext {
 public:
  /// Throws ModelError if a node does not fit its operator's signature.
  explicit PassContext(Model& model, std::stop_token stop = {}, const runtime::Sampler* sampler = nullptr,
                       const Target& target = portable_target());

  Model& model() const { return rewriter_.model(); }
  Rewriter& rewriter() { return rewriter_; }
  const Target& target() const { return rewriter_.target(); }
  const std::stop_token& stop() const { return stop_; }
  /// Runs the model on the user's inputs; see runtime/sampler.h, and `PassRecord::model_files`.
  /// Throws ModelError if the model did not come from a file.
  const runtime::Sampler& sampler() const;

  /// Applies the patterns until none fires. Each success counts as a change.
  void apply(std::span<const Pattern> patterns);
  /// For edits that no pattern made. `repeat` goes on for as long as there are changes.
  void count_changes(size_t count = 1) { changes_ += count; }
  /// The same, for those that have a name in reports, as patterns do.
  void count_changes(const std::string& pattern, size_t count);
  size_t changes() const { return changes_; }
  /// How often each pattern has fired since the last call, by name.
  std::map<std::string, size_t> take_pattern_counts() { return std::exchange(pattern_counts_, {}); }
  /// From now on, those counts include the patterns that were applied in vain.
  void count_idle_patterns() { counts_idle_patterns_ = true; }

  /// A message that was given before is dropped.
  void warn(std::string message) { warnings_.add(std::move(message)); }
  const std::vector<std::string>& warnings() const { return warnings_.in_order(); }

  void spare(Spared spared) { spared_.push_back(std::move(spared)); }
  std::vector<Spared> take_spared() { return std::exchange(spared_, {}); }

  /// The bytes of the model's tensors when the stage began.
  uint64_t initial_weight_bytes() const { return initial_weight_bytes_; }

  /// What a pass remembers from one of its runs to the next. There is one of each type, made on first use.
  template <class State>
  State& state() {
    std::any& slot = states_[typeid(State)];
    return slot.has_value() ? std::any_cast<State&>(slot) : slot.emplace<State>();
  }

 private:
  Rewriter rewriter_;
  std::stop_token stop_;
  const runtime::Sampler* sampler_;
  uint64_t initial_weight_bytes_;
  size_t changes_ = 0;
  std::map<std::string, size_t> pattern_counts_;
  bool counts_idle_patterns_ = false;
  Warnings warnings_;
  std::vector<Spared> spared_;
  std::map<std::type_index, std::any> states_;
};

/// A pass with its options bound. It is called for many models at once, so it keeps no state. It throws ModelError if
/// it cannot do what it was asked to.
using Pass = std::function<void(PassContext&)>;

/// Gives the files that a pass reads for one model, such as its samples.
using ModelFiles = std::function<std::vector<std::filesystem::path>(const runtime::ModelPlace&)>;

/// All there is to know about a pass. Pipelines, `--set`, `onnxmill passes` and the reference page all work from it.
struct PassRecord {
  std::string name;          ///< A built-in pass gets it, and its family, from its line in passes.def.
  std::string_view summary;  ///< One sentence.
  std::string_view details;  ///< A short paragraph for users: what it covers and what it leaves alone.
  Effects effects;
  std::vector<OptionSpec> options;
  /// A small model in ONNX text that the pass changes. The reference page shows it before and after.
  std::string_view example;
  /// The options to run the example with, as a YAML map such as "{target: 13}"; empty for the defaults.
  std::string_view example_options;
  /// Throws UsageError for options that make no sense together.
  std::function<Pass(const Options&)> create;
  /// For a pass that is asked for with a purpose: why it may find nothing to do. The user is then warned with this.
  std::string_view why_idle;
  /// It mends what other passes may have broken, so it ends each stage that rewrites nodes, without being listed.
  bool ends_stages = false;
  /// A model's outputs depend on these files. It may give null if, with those options, there are none.
  std::function<ModelFiles(const Options&)> model_files;
  /// In place of `effects.limits`, where they depend on the options.
  std::function<LossLimits(const Options&)> limits;
  /// Gives `effects.frozen_inputs`.
  std::function<TextMap(const Options&)> frozen_inputs;
  std::string family;  ///< Its heading in the reference: the folder that it lives in.

  /// False if it changes only the names of the interface, or metadata.
  bool rewrites_nodes() const { return effects != Effects{.names = true} && effects != Effects{.metadata = true}; }
};

/// The `create` of a pass that has no options and is just patterns.
std::function<Pass(const Options&)> from_patterns(std::vector<Pattern> patterns);

}  // namespace onnxmill
