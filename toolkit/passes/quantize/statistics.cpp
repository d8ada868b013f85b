#include "passes/quantize/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "ir/clone.h"
#include "passes/quantize/integer_regions.h"
#include "rewrite/builder.h"
#include "runtime/tensors.h"

namespace onnxmill::quantization {
namespace {

/// A summary is the minima, maxima, sums and sums of squares by channel, and then the number of elements.
constexpr std::array kSummaries{Op::ReduceMin, Op::ReduceMax, Op::ReduceSum, Op::ReduceSumSquare};

int64_t summary_length(const Watch& watch) { return (std::ssize(kSummaries) * watch.channels) + 1; }
std::string summary_name(size_t index) { return fmt::format("onnxmill summary {}", index); }

Value* emit_summary(const Watch& watch, Rewriter& rewriter) {
  Builder build(rewriter);
  Value* value = build.cast(watch.value, ElementType::Float32);
  Ints axes{0};
  for (int64_t axis = 2; axis < watch.image_rank; ++axis) axes.push_back(axis);
  if (watch.image_rank == 0) value = build.reshape(value, {-1, watch.channels});
  Values parts;
  for (const Op op : kSummaries) parts.push_back(build.reduce(op, value, axes, /*keep_dims=*/false));
  parts.push_back(build.reshape(build.cast(build.emit(Op::Size, {value}), ElementType::Float32), {1}));
  return build.concat(parts);
}

bool is_behind_branches_only(const Graph& graph) {
  return !graph.owner() || (graph.owner()->is(Op::If) && is_behind_branches_only(*graph.parent()));
}

class Tally {
 public:
  explicit Tally(int64_t channels)
      : low_(channels, std::numeric_limits<float>::infinity()),
        high_(channels, -std::numeric_limits<float>::infinity()),
        sums_(channels),
        squares_(channels) {}

  void add(const Elements<float>& summary) {
    const size_t channels = low_.size();
    const float count = summary[summary.size() - 1];
    if (count == 0) return;
    for (size_t channel = 0; channel < channels; ++channel) {
      low_[channel] = std::min(low_[channel], summary[channel]);
      high_[channel] = std::max(high_[channel], summary[channels + channel]);
      sums_[channel] += summary[(2 * channels) + channel];
      squares_[channel] += summary[(3 * channels) + channel];
    }
    elements_ += count;
    ++samples_;
  }

  /// One that has held NaN or infinity counts as not seen.
  Activation result() const {
    if (samples_ == 0 || !std::isfinite(std::ranges::fold_left(squares_, 0.0, std::plus()))) return {};
    Activation activation{.low = low_, .high = high_, .size = static_cast<float>(elements_ / samples_)};
    const double rows = elements_ / static_cast<double>(low_.size());
    for (const double sum : sums_) activation.mean.push_back(static_cast<float>(sum / rows));
    for (const double sum : squares_) activation.mean_square.push_back(static_cast<float>(sum / rows));
    return activation;
  }

 private:
  std::vector<float> low_;
  std::vector<float> high_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  double elements_ = 0;
  double samples_ = 0;
};

}  // namespace

std::vector<Watch> find_watches(std::span<const Weight> weights, Rewriter& rewriter) {
  std::vector<Watch> watches;
  std::set<std::pair<uint32_t, int64_t>> seen;
  const auto add = [&](const Watch& watch) {
    if (seen.emplace(watch.value->id(), watch.channels).second) watches.push_back(watch);
  };
  std::vector<Node*> convolutions;
  for (const Weight& weight : weights) {
    for (const Layer& layer : weight.layers) {
      if (layer.role == Role::Product && layer.channels == weight.channels) add({layer.node->input(0), weight.depth()});
    }
    if (!can_run_on_integers(weight) || !weight.serves_only(Role::Convolution)) continue;
    Node* convolution = convolutions.emplace_back(weight.layers.front().node);
    add({convolution->input(0), input_channels(weight), weight.tensor.rank()});
  }
  for (const Node* node : integer_nodes(convolutions, rewriter)) add({result_of(*node)});
  return watches;
}

std::vector<Activation> measure_activations(const Model& model, SampleRunner& samples) {
  const auto probe = clone(model);
  Rewriter rewriter(*probe);
  const std::vector<Watch> watches = find_watches(find_weights(*probe), rewriter);
  const size_t own_outputs = probe->graph().outputs().size();
  std::vector<Tally> tallies;
  for (const Watch& watch : watches) {
    const size_t index = tallies.size();
    tallies.emplace_back(watch.channels);
    if (!is_behind_branches_only(watch.value->graph())) continue;
    rewriter.insert_at_end(watch.value->graph());
    // A branch that is not taken has seen no elements.
    const int64_t length = summary_length(watch);
    const Tensor nothing = Tensor::of<float>({length}, std::vector<float>(length));
    rewriter.expose(emit_summary(watch, rewriter), summary_name(index), nothing);
  }
  if (probe->graph().outputs().size() > own_outputs) {
    Rewriter::remove_ports(probe->graph(), {}, std::vector(own_outputs, true));
  }
  samples.run_all(*probe, [&](const runtime::Data& outputs) {
    for (size_t index = 0; index < tallies.size(); ++index) {
      const auto summary = outputs.find(summary_name(index));
      if (summary != outputs.end()) tallies[index].add(runtime::to_tensor(summary->second).elements<float>());
    }
  });
  return tallies | std::views::transform(&Tally::result) | std::ranges::to<std::vector>();
}

Activations::Activations(std::span<const Watch> watches, std::span<const Activation> activations) {
  for (const auto& [watch, activation] : std::views::zip(watches, activations)) {
    if (activation.was_seen()) by_value_.emplace(watch.value, &activation);
  }
}

const Activation* Activations::find(const Value* value, int64_t channels) const {
  for (auto [entry, end] = by_value_.equal_range(value); entry != end; ++entry) {
    if (channels == 0 || std::ssize(entry->second->low) == channels) return entry->second;
  }
  return nullptr;
}

}  // namespace onnxmill::quantization
