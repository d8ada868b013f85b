#include "passes/quantize/integer_regions.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::quantization {
namespace {

/// Integers save about as much time on this many multiply-adds as one element costs at the edge of a region.
constexpr double kWorkPerConvertedElement = 200;
/// On a smaller matrix, quantizing the input takes longer than integers save.
constexpr int64_t kLeastIntegerSide = 256;

bool passes_integers_on(const Node& node) {
  if (is_protected(node) || node.outputs().size() != 1) return false;
  return node.is(Op::Add) || node.is(Op::Concat) || node.is(Op::MaxPool) || node.is(Op::GlobalAveragePool);
}

/// Whether the lower end of unsigned integers with a zero point of 0 does its work.
bool is_rectifier(const Node& node) {
  if (is_protected(node)) return false;
  if (!node.is(Op::Clip)) return node.is(Op::Relu);
  const auto index = schema::input_index(Op::Clip, node.opset(), "min");
  return index && single_number(node.input(1)) == 0 && (!node.input(2) || single_number(node.input(2)) > 0);
}

/// A set of nodes that exchange integers.
struct Region {
  std::vector<Node*> nodes;
  double work = 0;
  double converted_elements = 0;
  bool was_seen = true;
};

class RegionFinder {
 public:
  RegionFinder(std::span<Node* const> nodes, const Activations& activations)
      : unvisited_(std::from_range, nodes), activations_(activations) {
    for (Node* node : nodes) by_result_[result_of(*node)] = node;
  }

  /// Empty if the node is part of an earlier region.
  Region region_of(Node* start) {
    Region region;
    join(start, region);
    for (size_t index = 0; index < region.nodes.size(); ++index) visit(*region.nodes[index], region);
    return region;
  }

 private:
  void join(Node* neighbour, Region& region) {
    if (unvisited_.erase(neighbour) != 0) region.nodes.push_back(neighbour);
  }

  double size_of(const Value* value, Region& region) const {
    const Activation* activation = activations_.find(value);
    region.was_seen &= activation != nullptr;
    return activation ? activation->size : 0;
  }

  void visit(const Node& node, Region& region) {
    for (const Value* operand : integer_operands(node)) {
      if (const auto source = by_result_.find(operand); source != by_result_.end()) {
        join(source->second, region);
      } else {
        region.converted_elements += size_of(operand, region);
      }
    }
    const Value* result = result_of(node);
    const double size = size_of(result, region);
    bool leaves = result->is_graph_output();
    for (const Use& use : result->uses()) {
      join(use.node, region);
      leaves |= !use.node->output() || !by_result_.contains(result_of(*use.node));
    }
    if (leaves) region.converted_elements += size;
    if (const auto weight = node.is(Op::Conv) ? constant_of(node.input(1)) : std::nullopt) {
      region.work += size * static_cast<double>(weight->count()) / static_cast<double>(weight->dims().front());
    }
  }

  std::unordered_set<Node*> unvisited_;
  std::unordered_map<const Value*, Node*> by_result_;
  const Activations& activations_;
};

}  // namespace

bool can_run_on_integers(const Weight& weight) {
  if (weight.layers.size() != 1 || weight.tensor.type() != ElementType::Float32) return false;
  const Layer& layer = weight.layers.front();
  if (layer.role == Role::Product) return std::min(weight.depth(), weight.channel_count()) >= kLeastIntegerSide;
  const auto bias = constant_of(layer.node->input(2));
  return layer.role == Role::Convolution && weight.tensor.rank() > 2 && layer.node->input(1) == weight.value &&
         (!layer.node->input(2) || (bias && bias->count() == weight.channel_count()));
}

int64_t input_channels(const Weight& weight) {
  return weight.tensor.dims()[1] * std::max<int64_t>(schema::int_attribute(*weight.layers.front().node, "group"), 1);
}

Value* result_of(const Node& node) {
  const Node* next = node.output()->only_user();
  const bool is_followed = next && &next->graph() == &node.graph() && (node.is(Op::Conv) || node.is(Op::Add));
  return is_followed && next->input(0) == node.output() && is_rectifier(*next) ? next->output() : node.output();
}

std::span<Value* const> integer_operands(const Node& node) {
  return node.is(Op::Conv) ? node.inputs().first(1) : node.inputs();
}

std::vector<Node*> integer_nodes(std::span<Node* const> convolutions, Rewriter& rewriter) {
  if (convolutions.empty()) return {};
  std::unordered_set<const Node*> chosen(std::from_range, convolutions);
  std::unordered_set<const Value*> integers;
  std::vector<Node*> nodes;
  for_each_node(rewriter.model().graph(), [&](Node& node) {
    const auto is_integer = [&](const Value* value) {
      return integers.contains(value) && &value->graph() == &node.graph();
    };
    if (!chosen.contains(&node) && !(passes_integers_on(node) && std::ranges::all_of(node.inputs(), is_integer)))
      return;
    integers.insert(result_of(node));
    nodes.push_back(&node);
  });
  // A node that leads to no convolution would only round once more.
  for (const Node* node : std::views::reverse(nodes)) {
    const auto is_chosen = [&](const Use& use) { return chosen.contains(use.node); };
    if (std::ranges::any_of(result_of(*node)->uses(), is_chosen)) chosen.insert(node);
  }
  std::erase_if(nodes, [&](const Node* node) { return !chosen.contains(node); });
  return nodes;
}

std::vector<Node*> worthwhile_convolutions(std::span<Node* const> convolutions, const Activations& activations,
                                           Rewriter& rewriter) {
  const std::vector<Node*> nodes = integer_nodes(convolutions, rewriter);
  RegionFinder finder(nodes, activations);
  std::vector<Node*> worthwhile;
  for (Node* node : nodes) {
    const Region region = finder.region_of(node);
    if (!region.was_seen || region.work < kWorkPerConvertedElement * region.converted_elements) continue;
    std::ranges::copy_if(region.nodes, std::back_inserter(worthwhile),
                         [](const Node* own) { return own->is(Op::Conv); });
  }
  return worthwhile;
}

}  // namespace onnxmill::quantization
