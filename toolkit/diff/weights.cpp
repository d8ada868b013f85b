#include "diff/weights.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

#include "analysis/constants.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "support/parallel.h"

namespace onnxmill::diff {
namespace {

std::vector<Weight> weights_of(const Model& model) {
  std::vector<Weight> weights;
  for (const Graph* graph : all_graphs(model)) {
    for (const Value* value : graph->initializers()) {
      if (const SparseTensor* sparse = value->sparse_initializer()) {
        weights.push_back({value, value->name + " (indices)", sparse->indices});
        weights.push_back({value, value->name, sparse->values});
      } else {
        weights.push_back({value, value->name, *value->initializer()});
      }
    }
    for (const Node& node : *graph) {
      auto tensor = node.is(Op::Constant) ? constant_of(node.output()) : std::nullopt;
      if (tensor) weights.push_back({node.output(), node.output()->name, *std::move(tensor)});
    }
  }
  return weights;
}

bool is_hashed_whole(const Tensor& tensor) {
  return tensor.type() != ElementType::String && tensor.byte_size() <= Tensor::kSmallBytes;
}

}  // namespace

WeightMatching::WeightMatching(Both<const Model*> models) {
  for (const size_t side : {kA, kB}) {
    weights_[side] = weights_of(*models[side]);
    by_value_[side].resize(models[side]->value_id_limit());
    for (Weight& weight : weights_[side]) by_value_[side][weight.value->id()] = &weight;
  }
  identify_contents();
  pair_by([](const Weight& weight) { return std::pair(std::string_view(weight.name), weight.contents); });
  // Small constants have names from counters, and many are alike, so the nodes that read them have the next word.
  pair_by([](const Weight& weight) {
    return std::pair(weight.contents, is_hashed_whole(weight.tensor) ? &weight : nullptr);
  });
}

// Of several with one key, the first of A gets the first of B.
template <class Key>
void WeightMatching::pair_by(const Key& key_of) {
  boost::unordered_flat_map<std::invoke_result_t<Key, const Weight&>, std::vector<Weight*>> waiting;
  for (Weight& a : weights_[kA] | std::views::reverse) {
    if (!a.partner) waiting[key_of(a)].push_back(&a);
  }
  for (Weight& b : weights_[kB]) {
    const auto found = b.partner ? waiting.end() : waiting.find(key_of(b));
    if (found == waiting.end() || found->second.empty()) continue;
    b.partner = found->second.back();
    b.partner->partner = &b;
    found->second.pop_back();
  }
}

// A sample tells most weights apart. Only those whose samples the other model has too are read whole.
void WeightMatching::identify_contents() {
  std::vector<Weight*> all;
  for (Weight& weight : weights_ | std::views::join) all.push_back(&weight);
  for_each_index(all.size(), [&](size_t index) { all[index]->contents = all[index]->tensor.quick_hash(); });

  Both<boost::unordered_flat_set<uint64_t>> samples;
  for (const size_t side : {kA, kB}) {
    for (const Weight& weight : weights_[side]) samples[side].insert(weight.contents);
  }
  std::erase_if(all, [&](const Weight* weight) {
    return is_hashed_whole(weight->tensor) || !samples[kA].contains(weight->contents) ||
           !samples[kB].contains(weight->contents);
  });
  for_each_index(all.size(), [&](size_t index) { all[index]->contents = full_hash(all[index]->tensor); });
}

void WeightMatching::pair(const Value* a, const Value* b) {
  Weight* old = by_value_[kA][a->id()];
  Weight* fresh = by_value_[kB][b->id()];
  if (!old || !fresh || old->partner || fresh->partner) return;
  old->partner = fresh;
  fresh->partner = old;
}

void WeightMatching::pair_the_rest() {
  pair_by([](const Weight& weight) { return weight.contents; });
  pair_by([](const Weight& weight) { return std::string_view(weight.name); });
  // The largest, since "w_quantized" comes with "w_scale".
  boost::unordered_flat_map<std::string_view, const Weight*> by_stem;
  for (const Weight& b : weights_[kB]) {
    const size_t end = b.name.rfind('_');
    if (b.partner || end == std::string::npos || is_hashed_whole(b.tensor)) continue;
    const Weight*& largest = by_stem[std::string_view(b.name).substr(0, end)];
    if (!largest || largest->tensor.byte_size() < b.tensor.byte_size()) largest = &b;
  }
  for (const Weight& a : weights_[kA]) {
    if (const auto found = by_stem.find(a.name); found != by_stem.end()) pair(a.value, found->second->value);
  }
}

}  // namespace onnxmill::diff
