#include "passes/quantize/planning.h"

#include <algorithm>

#include "ir/clone.h"
#include "passes/quantize/error_budget.h"
#include "passes/quantize/integer_regions.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "support/hash.h"

namespace onnxmill::quantization {
namespace {

/// A channel may have this share of `Goal::min_elements`.
constexpr int64_t kChannelsOfLeastWeight = 64;
/// A layer with fewer outputs than this is a classifier, and nothing averages its errors out.
constexpr int64_t kLeastWidthForFourBits = 32;

/// Why the weight stays in floats whatever the goal; empty if it need not.
std::string obstacle_to(const Weight& weight, const Goal& goal, const Filter& filter, Rewriter& rewriter) {
  if (!can_take(weight, Form::Int8, 0)) return fmt::format("it is {}", name_of(weight.tensor.type()));
  if (weight.value->kept || weight.value->is_graph_output()) return "it is kept, or is an output";
  if (weight.other_reader) return fmt::format("the {} reads it too", describe(*weight.other_reader));
  for (const Layer& layer : weight.layers) {
    const Node& node = *layer.node;
    if (is_protected(node)) return "its layer is kept";
    if (filter.excluded.contains(node)) return "its layer is excluded";
    if (filter.included && !filter.included->contains(node)) return "its layer is not included";
    if (reads_dequantized(node) && feeds_quantize(node)) return "its layer is part of a quantized group";
    if (rewriter.last_bit_matters(node.output())) return "its layer's result goes on to a rounding or a comparison";
  }
  return std::min(weight.tensor.count(), weight.depth() * kChannelsOfLeastWeight) < goal.min_elements
             ? "it is too small to gain"
             : "";
}

/// Why four bits would cost the weight too much, as far as can be told without samples; empty if they would not.
std::string_view risk_of_four_bits(const Weight& weight, bool is_calibrated) {
  if (weight.channel_count() < kLeastWidthForFourBits) return "it has too few outputs for four bits";
  if (!is_calibrated && weight.depth() > 2 * weight.channel_count()) {
    return "it narrows its input, whose few large channels four bits would spoil";
  }
  return {};
}

WeightChoice ideal_choice(const Weight& weight, const Goal& goal) {
  if (goal.bits == 8) return {goal.is_calibrated && can_run_on_integers(weight) ? Form::Integer : Form::Int8};
  if (!can_take(weight, Form::Int4, goal.block_size)) {
    return {Form::Int8, "four bits are for the weights of matrix products alone, with at least a block of rows"};
  }
  const std::string_view risk = risk_of_four_bits(weight, goal.is_calibrated);
  return {risk.empty() ? Form::Int4 : Form::Int8, std::string(risk)};
}

/// The multiply-adds of the weight's layers on the average sample.
double work_of(const Weight& weight, const Activations& activations) {
  double work = 0;
  for (const Layer& layer : weight.layers) {
    const bool is_product = layer.role == Role::Product;
    const Activation* seen = activations.find(is_product ? layer.node->input(0) : result_of(*layer.node));
    if (seen)
      work +=
          static_cast<double>(seen->size) * static_cast<double>(is_product ? weight.channel_count() : weight.depth());
  }
  return work;
}

class BudgetFitter {
 public:
  BudgetFitter(const Model& model, Choices& choices, const Budget& budget, SampleRunner& samples, Quantizer& quantizer,
               const std::stop_token& stop)
      : model_(model), choices_(choices), budget_(budget), samples_(samples), quantizer_(quantizer), stop_(stop) {}

  double run() {
    const auto copy = clone(model_);
    Rewriter rewriter(*copy);
    const std::vector<Weight> weights = find_weights(*copy);
    const Activations activations(find_watches(weights, rewriter), choices_.activations);
    for (const Weight& weight : weights) {
      work_.push_back(work_of(weight, activations));
      sizes_.push_back(static_cast<double>(weight.tensor.count()));
      // Convolutions keep their order, since a run of neighbours stays in integers.
      const bool is_product = weight.layers.front().role == Role::Product;
      kinds_.push_back(is_product ? Hasher().add(weight.depth()).add(weight.channel_count()).digest() : 0);
    }
    samples_.set_reference(model_, std::ranges::fold_left(work_, 0.0, std::plus()));
    // This settles which forms can be had at all.
    quantizer_.apply(choices_, rewriter, stop_);

    const double error = retreat_to(Form::Int8);
    return error <= budget_.max_error ? error : retreat_to(Form::Float);
  }

 private:
  /// Gives `safer` to as few of the weights that have a cheaper form as the budget allows.
  double retreat_to(Form safer) {
    std::vector<size_t> indices;
    for (size_t index = 0; index < choices_.weights.size(); ++index) {
      if (choices_.weights[index].form > safer) indices.push_back(index);
    }
    std::ranges::stable_sort(indices, {}, [&](size_t index) { return kinds_[index]; });
    std::vector<Candidate> candidates;
    for (const size_t index : indices) {
      const bool saves_time = choices_.weights[index].form == Form::Integer;
      candidates.push_back({std::max(saves_time ? work_[index] : sizes_[index], 1.0), kinds_[index]});
    }
    const auto measure = [&](const Trial& trial) {
      Choices tried = choices_;
      for (const size_t index : indices) tried.weights[index].form = safer;
      for (const size_t taken : trial.taken) tried.weights[indices[taken]] = choices_.weights[indices[taken]];
      return error_of(tried, trial.is_quick);
    };
    const Selection selection = select_within(budget_.max_error, candidates, measure, runs_left_);
    for (const auto [index, is_taken] : std::views::zip(indices, selection.taken)) {
      WeightChoice& choice = choices_.weights[index];
      if (is_taken) continue;
      choice = {safer, fmt::format("as {} it adds too much to the error at the outputs", name_of(choice.form))};
    }
    return selection.error;
  }

  double error_of(Choices& choices, bool is_quick) {
    if (std::ranges::all_of(choices.weights, [](const WeightChoice& choice) { return choice.form == Form::Float; }))
      return 0;
    const auto candidate = clone(model_);
    Rewriter rewriter(*candidate);
    quantizer_.apply(choices, rewriter, stop_);
    return samples_.error_of(*candidate, is_quick);
  }

  const Model& model_;
  Choices& choices_;
  const Budget& budget_;
  SampleRunner& samples_;
  Quantizer& quantizer_;
  const std::stop_token& stop_;
  int64_t runs_left_ = budget_.max_runs;
  // By weight.
  std::vector<double> work_;
  std::vector<double> sizes_;
  std::vector<uint64_t> kinds_;
};

}  // namespace

Choices choose_by_rules(std::span<const Weight> weights, const Goal& goal, const Filter& filter, Rewriter& rewriter) {
  Choices choices{.block_size = goal.block_size};
  for (const Weight& weight : weights) {
    std::string obstacle = obstacle_to(weight, goal, filter, rewriter);
    choices.weights.push_back(obstacle.empty() ? ideal_choice(weight, goal)
                                               : WeightChoice{Form::Float, std::move(obstacle)});
  }
  return choices;
}

double fit_error_budget(const Model& model, Choices& choices, const Budget& budget, SampleRunner& samples,
                        Quantizer& quantizer, const std::stop_token& stop) {
  return BudgetFitter(model, choices, budget, samples, quantizer, stop).run();
}

}  // namespace onnxmill::quantization
