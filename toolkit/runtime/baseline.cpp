#include "runtime/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/input_values.h"
#include "runtime/tensors.h"
#include "runtime/user_data.h"
#include "support/error.h"

namespace onnxmill::runtime {
namespace {

std::string does_not_run(const std::string& label, const Mishap& mishap) {
  return fmt::format("the original does not run on {}: {}", label, mishap.message);
}

bool has_sizes(const Data& inputs, const GivenSizes& fixed) {
  for (const auto& [name, datum] : inputs) {
    for (size_t position = 0; position < datum.dims.size(); ++position) {
      const auto size = fixed.find(axis_key(name, position));
      if (size != fixed.end() && size->second.front() != datum.dims[position]) return false;
    }
  }
  return true;
}

/// May give no samples.
Baseline run_on_user_data(Session& session, const Graph& graph, const std::vector<DataSet>& data,
                          const GivenSizes& fixed) {
  std::vector<Sample> samples;
  for (const DataSet& set : data) {
    auto inputs = read_inputs(set, graph);
    if (!inputs && !set.may_be_unrelated) return std::unexpected(inputs.error());
    if (!inputs || !has_sizes(*inputs, fixed)) continue;
    const std::string label = set.path.filename().string();
    auto outputs = session.run(*inputs);
    if (!outputs) return std::unexpected(does_not_run(label, outputs.error()));
    samples.push_back({label, std::move(*inputs), std::move(*outputs)});
  }
  return samples;
}

/// Tries one guess at sizes and integers after another, until the original has run often enough.
class Search {
 public:
  Search(Session& session, const Graph& graph, const InputSettings& settings, const GivenSizes& sizes)
      : session_(session), axes_(graph, sizes), values_(graph, settings), wanted_(settings.samples) {
    for (const auto& [axis, list] : settings.sizes) {
      if (std::ranges::contains(axes_.keys(), axis)) wanted_ = std::max(wanted_, list.size());
    }
  }

  Baseline run() {
    for (const SizeRule& rule : axes_.rules()) {
      for (const Range& integers : values_.integer_guesses()) {
        follow(rule, integers);
        if (fatal_) return std::unexpected(*fatal_);
        if (samples_.size() >= wanted_) return std::move(samples_);
      }
    }
    if (!samples_.empty()) return std::move(samples_);
    return std::unexpected(fmt::format("{}; give `sizes`, `ranges` or `data`",
                                       first_refusal_.value_or("the original's inputs are too large to generate")));
  }

 private:
  void follow(SizeRule rule, Range integers) {
    while (samples_.size() < wanted_) {
      if (!attempt(rule, integers, samples_.size())) return;
    }
    // A decoder's first step has an empty cache, which is where rewrites of shapes go wrong.
    rule.empty_past = true;
    attempt(rule, integers, 0);
  }

  bool attempt(const SizeRule& rule, Range integers, size_t sample) {
    const std::vector<Ints> shapes = axes_.shapes(rule, sample);
    if (!is_affordable(shapes, rule) || !tried_.emplace(shapes, integers.high, sample).second) return false;
    Data inputs = values_.generate(shapes, integers, sample);
    std::string label = describe(inputs);
    auto outputs = session_.run(inputs);
    if (outputs) {
      samples_.push_back({std::move(label), std::move(inputs), std::move(*outputs)});
      return true;
    }
    if (outputs.error().ended_worker()) fatal_ = does_not_run(label, outputs.error());
    if (!first_refusal_) first_refusal_ = does_not_run(label, outputs.error());
    return false;
  }

  /// Large sizes that are only a guess get a lower limit than those that the model or the user asks for.
  static bool is_affordable(const std::vector<Ints>& shapes, const SizeRule& rule) {
    constexpr int64_t kMostInAll = int64_t{1} << 28U;
    const int64_t limit = rule.unit > 1 ? int64_t{1} << 22U : kMostInAll;
    int64_t total = 0;
    for (const Ints& dims : shapes) {
      const int64_t count = element_count(dims).value_or(limit);
      total += count;
      if (count >= limit || total >= kMostInAll) return false;
    }
    return true;
  }

  Session& session_;
  Axes axes_;
  InputValues values_;
  size_t wanted_;
  std::vector<Sample> samples_;
  std::set<std::tuple<std::vector<Ints>, double, size_t>> tried_;
  std::optional<std::string> first_refusal_;
  std::optional<std::string> fatal_;
};

}  // namespace

Baseline run_original(Session& session, const Graph& graph, const std::vector<DataSet>& data,
                      const InputSettings& settings, const GivenSizes& fixed) {
  Baseline own = run_on_user_data(session, graph, data, fixed);
  // Generated inputs may be ones that the model was never meant for, so next to real ones they come only if asked for.
  if (!own || (!own->empty() && settings.sizes.empty() && settings.ranges.empty())) return own;

  GivenSizes sizes = fixed;
  sizes.insert(settings.sizes.begin(), settings.sizes.end());
  Baseline generated = Search(session, graph, settings, sizes).run();
  if (!generated) return generated;
  std::ranges::move(*generated, std::back_inserter(*own));
  return own;
}

}  // namespace onnxmill::runtime
