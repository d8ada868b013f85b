#include "runtime/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <set>

#include "runtime/demanded_sizes.h"
#include "runtime/input_values.h"
#include "runtime/ports.h"
#include "runtime/tensors.h"
#include "runtime/user_data.h"

namespace onnxmill::runtime {
namespace {

std::string does_not_run(const std::string& label, const WorkerFailure& failure) {
  return fmt::format("the original does not run on {}: {}", label, failure.message);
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
Samples run_on_user_data(Session& session, const Graph& graph, const SampleRequest& request) {
  std::vector<Sample> samples;
  for (const DataSet& set : request.data) {
    auto inputs = read_inputs(set, graph);
    if (!inputs && !set.may_be_unrelated) return std::unexpected(inputs.error());
    if (!inputs || !has_sizes(*inputs, request.fixed)) continue;
    const std::string label = set.path.filename().string();
    auto outputs = session.run(*inputs);
    if (!outputs) return std::unexpected(does_not_run(label, outputs.error()));
    samples.push_back({label, std::move(*inputs), std::move(*outputs)});
  }
  return samples;
}

int64_t total_count(const std::vector<Ints>& shapes) {
  constexpr int64_t kTooMany = int64_t{1} << 40U;
  int64_t total = 0;
  for (const Ints& dims : shapes) total += std::min(element_count(dims).value_or(kTooMany), kTooMany);
  return total;
}

/// Tries one guess at sizes and integers after another, until the model has run often enough. Then come edge cases.
class Search {
 public:
  Search(Session& session, const Model& model, const SampleRequest& request)
      : session_(session),
        model_(model),
        request_(request),
        sizes_(request.fixed),
        values_(model.graph(), request.settings),
        wanted_(request.settings.samples) {
    sizes_.insert(request.settings.sizes.begin(), request.settings.sizes.end());
    axes_ = Axes(model.graph(), sizes_);
    for (const auto& [axis, list] : request.settings.sizes) {
      if (std::ranges::contains(axes_.keys(), axis)) wanted_ = std::max(wanted_, list.size());
    }
  }

  Samples run() {
    follow(axes_.rules().front(), values_.integer_guesses().front());
    if (samples_.empty() && !fatal_) {
      axes_ = Axes(model_.graph(), demanded_sizes(model_, sizes_));
      refusal_.reset();
      tried_.clear();
    }
    for (const SizeRule& rule : axes_.rules()) {
      // Large sizes are costly, and are not what a model lacks that has run on smaller ones.
      if (rule.unit > 32 && !samples_.empty() && rule.unit > unit_that_ran_) continue;
      for (const InputRange& integers : values_.integer_guesses()) follow(rule, integers);
    }
    if (samples_.empty()) {
      only_positive_ = true;
      tried_.clear();
      for (const InputRange& integers : values_.integer_guesses()) follow(axes_.rules().front(), integers);
    }
    if (fatal_) return std::unexpected(*fatal_);
    if (samples_.empty()) {
      return std::unexpected(fmt::format("{}; give `sizes`, `ranges` or `data`",
                                         refusal_.value_or("the original's inputs are too large to generate")));
    }
    add_edge_values();
    if (request_.parts_shared_axes) add_parted_axes();
    return std::move(samples_);
  }

 private:
  void follow(SizeRule rule, InputRange integers) {
    if (fatal_ || samples_.size() >= wanted_) return;
    while (samples_.size() < wanted_) {
      if (!attempt(rule, integers, samples_.size())) return;
    }
    // A decoder's first step has an empty cache, which is where rewrites of shapes go wrong.
    rule.empty_past = true;
    attempt(rule, integers, 0);
  }

  bool attempt(SizeRule rule, InputRange integers, size_t sample) {
    // Where a single item is costly, one batch of several is enough.
    constexpr int64_t kCostlyItem = int64_t{1} << 17U;
    SizeRule single = rule;
    single.single_batch = true;
    if (sample > 0 && total_count(axes_.shapes(single, sample)) >= kCostlyItem) rule = single;
    // Large sizes that are only a guess get a lower limit than those that the model or the user asks for.
    const int64_t limit = int64_t{1} << (rule.unit > 1 || rule.all > 3 ? 23U : 28U);
    InputRecipe recipe{axes_.shapes(rule, sample), integers, sample, only_positive_};
    if (total_count(recipe.shapes) >= limit || !tried_.emplace(recipe.shapes, integers.high, sample).second)
      return false;
    if (rule.sum && !rule.empty_past) recipe.caches = filled_caches(rule, recipe);
    Data inputs = values_.generate(recipe);
    std::string label = describe(inputs);
    const auto start = std::chrono::steady_clock::now();
    auto outputs = session_.run(inputs);
    if (outputs) {
      longest_run_ = std::max<std::chrono::duration<double>>(longest_run_, std::chrono::steady_clock::now() - start);
      samples_.push_back({std::move(label), std::move(inputs), std::move(*outputs)});
      recipes_.push_back(std::move(recipe));
      unit_that_ran_ = rule.unit;
      return true;
    }
    if (outputs.error().ended_worker()) fatal_ = does_not_run(label, outputs.error());
    if (!refusal_) refusal_ = does_not_run(label, outputs.error());
    return false;
  }

  /// On a cache of random numbers, a decoder amplifies rounding as it never does in use. So it takes a first step, and
  /// its outputs go, in order, to the inputs that were empty in that step and that they fit.
  Data filled_caches(SizeRule rule, const InputRecipe& recipe) {
    rule.step_before = true;
    InputRecipe before = recipe;
    before.shapes = axes_.shapes(rule, recipe.sample);
    const auto outputs = session_.run(values_.generate(before));
    if (!outputs) return {};
    const Ports inputs = required_inputs(model_.graph());
    const std::span<const Port> results = model_.graph().outputs();
    auto next = results.begin();
    Data caches;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!std::ranges::contains(before.shapes[i], 0)) continue;
      const auto fitting = std::find_if(next, results.end(), [&](const Port& result) {
        const Datum& value = outputs->at(result.value->name);
        return value.dims == recipe.shapes[i] && value.element == inputs[i]->declaration.type.element;
      });
      if (fitting == results.end()) continue;
      caches[inputs[i]->value->name] = outputs->at(fitting->value->name);
      next = fitting + 1;
    }
    return caches;
  }

  /// The model may refuse an edge case, crash on it or never finish, and is then not held to it.
  bool attempt_edge_case(const InputRecipe& recipe, std::string_view description) {
    Data inputs = values_.generate(recipe);
    if (std::ranges::contains(samples_, inputs, &Sample::inputs)) return false;
    auto outputs = session_.run(inputs, 10 + (20 * longest_run_.count()));
    if (!outputs) return false;
    std::string label = fmt::format("{}, {}", describe(inputs), description);
    samples_.push_back({std::move(label), std::move(inputs), std::move(*outputs), true});
    return true;
  }

  void add_edge_values() {
    // The first recipe has a batch of several rows, which padding needs. For the rest, the cheapest will do.
    const InputRecipe& first = recipes_.front();
    const InputRecipe cheapest =
        std::ranges::min(recipes_ | std::views::take(wanted_), {}, [](const InputRecipe& recipe) {
          const int64_t count = total_count(recipe.shapes);
          return std::pair(count == 0, count);
        });
    const auto fill = [&](InputRecipe recipe, Filling filling, std::string_view description) {
      recipe.filling = filling;
      recipe.gain = request_.gain;
      attempt_edge_case(recipe, description);
    };
    fill(first, Filling::LeftPadded, "padded on the left");
    fill(first, Filling::MaskedRow, "with a row wholly masked");
    fill(cheapest, Filling::Zeros, "all zeros");
    fill(cheapest, Filling::FlatRows, "with flat rows");
    fill(cheapest, Filling::Large, "with large values");
  }

  /// Nothing makes axes of one name equal. One of them gets a size of its own, or else 1, which can be broadcast.
  void add_parted_axes() {
    constexpr int kMostSamples = 4;
    int found = 0;
    for (const auto& [input, position] : axes_.repeated_slots()) {
      InputRecipe recipe = recipes_.front();
      int64_t& size = recipe.shapes[input][position];
      for (const int64_t other : {size + 2, int64_t{1}}) {
        size = other;
        if (!attempt_edge_case(recipe, "where axes of one name differ")) continue;
        samples_.back().parts_axes = true;
        if (++found == kMostSamples) return;
        break;
      }
    }
  }

  Session& session_;
  const Model& model_;
  const SampleRequest& request_;
  GivenSizes sizes_;
  Axes axes_;
  InputValues values_;
  size_t wanted_;
  int64_t unit_that_ran_ = 0;
  bool only_positive_ = false;  ///< The last resort, for floats that are ratios or the like.
  std::vector<Sample> samples_;
  std::vector<InputRecipe> recipes_;  ///< Of the ordinary samples.
  std::set<std::tuple<std::vector<Ints>, double, size_t>> tried_;
  std::chrono::duration<double> longest_run_{};
  std::optional<std::string> refusal_;  ///< The first one, which is the most telling.
  std::optional<std::string> fatal_;
};

}  // namespace

Samples collect_samples(Session& session, const Model& model, const SampleRequest& request) {
  Samples own = run_on_user_data(session, model.graph(), request);
  // Generated inputs may be ones that the model was never meant for, so next to real ones they come only if asked for.
  if (!own || (!own->empty() && request.settings.sizes.empty() && request.settings.ranges.empty())) return own;

  Samples generated = Search(session, model, request).run();
  if (!generated) return generated;
  std::ranges::move(*generated, std::back_inserter(*own));
  return own;
}

}  // namespace onnxmill::runtime
