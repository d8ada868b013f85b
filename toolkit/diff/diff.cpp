#include "diff/diff.h"

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <functional>
#include <ranges>

#include "diff/nodes.h"
#include "diff/weights.h"
#include "schema/attributes.h"

namespace onnxmill::diff {
namespace {

/// Such as a DequantizeLinear, or a Cast, a Mul and a Reshape.
constexpr int kMostNodesAfterWeight = 4;

bool same_type(const Type& a, const Type& b) { return to_string(a) == to_string(b); }

/// The nodes of subgraphs are compared like all others.
bool same_attribute(const Attribute& a, const Attribute& b) {
  return same_value(a, b) || both_hold<SparseTensor>(a, b, &SparseTensor::identical_to) ||
         both_hold<Type>(a, b, same_type) || (!a.graphs().empty() && a.graphs().size() == b.graphs().size());
}

std::string arrow(std::string_view subject, const std::string& before, const std::string& after) {
  return before == after ? fmt::format("{}: other values", subject)
                         : fmt::format("{}: {} -> {}", subject, before, after);
}

using onnxmill::label_of;

WeightLabel label_of(const Weight& weight) {
  return {weight.name, type_text(weight.tensor), place_of(weight.value->graph()), weight.tensor.byte_size()};
}

class Comparison {
 public:
  explicit Comparison(Both<const Model*> models) : weights_(models), nodes_(models, weights_) {
    pair_weights_by_reader(true);
    pair_weights_by_reader(false);
    weights_.pair_the_rest();
  }

  Differences<NodeLabel> nodes() const {
    Differences<NodeLabel> found;
    for (const Node* a : nodes_.of(kA)) {
      const Node* b = nodes_.partner(kA, *a);
      if (!b) {
        found.entries.push_back({.fate = Fate::Went, .a = label_of(*a)});
      } else if (auto changes = changes_between(*a, *b); !changes.empty() || a->name != b->name) {
        const Fate fate = changes.empty() ? Fate::Renamed : Fate::Changed;
        found.entries.push_back({fate, label_of(*a), label_of(*b), std::move(changes)});
      } else {
        ++found.same;
      }
    }
    for (const Node* b : nodes_.of(kB)) {
      if (!nodes_.partner(kB, *b)) found.entries.push_back({.fate = Fate::Came, .b = label_of(*b)});
    }
    return found;
  }

  Differences<WeightLabel> weights() const {
    Differences<WeightLabel> found;
    boost::unordered_flat_map<uint64_t, const Weight*> in_b;
    for (const Weight& b : weights_.of(kB)) in_b.emplace(b.contents, &b);
    for (const Weight& a : weights_.of(kA)) {
      const Weight* b = a.partner;
      const auto add = [&](Fate fate, const Weight& other) {
        found.entries.push_back({fate, label_of(a), label_of(other)});
      };
      if (b && a.contents != b->contents) {
        add(Fate::Changed, *b);
        found.entries.back().changes = {change_between(a.tensor, b->tensor)};
      } else if (b && a.name != b->name) {
        add(Fate::Renamed, *b);
      } else if (b) {
        ++found.same;
      } else if (const auto twin = in_b.find(a.contents); twin != in_b.end()) {
        add(Fate::Merged, *twin->second);
      } else {
        found.entries.push_back({.fate = Fate::Went, .a = label_of(a)});
      }
    }
    for (const Weight& b : weights_.of(kB)) {
      if (!b.partner) found.entries.push_back({.fate = Fate::Came, .b = label_of(b)});
    }
    std::ranges::stable_sort(found.entries, std::greater(),
                             [](const auto& entry) { return (entry.a ? entry.a : entry.b)->bytes; });
    return found;
  }

  std::vector<RewiredOutput> rewired_outputs() const {
    std::vector<RewiredOutput> found;
    for (const auto& [a, b] : nodes_.graphs()) {
      for (const auto& [old, fresh] : matched_ports(a->outputs(), b->outputs())) {
        if (old && !nodes_.corresponds(old, fresh) && !nodes_.has_lone_producer(kB, *fresh))
          found.push_back({place_of(*b), fresh->name});
      }
    }
    return found;
  }

 private:
  /// The weight that the value is, or that a few nodes make it from which only this model has. Else null.
  const Weight* weight_behind(size_t side, const Value* value) const {
    for (int step = 0; step < kMostNodesAfterWeight && value && !weights_.find(side, value); ++step) {
      value = nodes_.has_lone_producer(side, *value) ? value->producer()->input(0) : nullptr;
    }
    return weights_.find(side, value);
  }

  void pair_weights_by_reader(bool must_be_equal) {
    for (const Node* a : nodes_.of(kA)) {
      const Node* b = nodes_.partner(kA, *a);
      if (!b) continue;
      for (const auto [old_input, new_input] : std::views::zip(a->inputs(), b->inputs())) {
        const Weight* old = weight_behind(kA, old_input);
        const Weight* fresh = weight_behind(kB, new_input);
        if (old && fresh && (!must_be_equal || old->contents == fresh->contents))
          weights_.pair(old->value, fresh->value);
      }
    }
  }

  static std::string change_between(const Tensor& a, const Tensor& b) {
    return brief(a) == brief(b) ? "other values" : fmt::format("{} -> {}", brief(a), brief(b));
  }

  std::string operand_text(size_t side, const Value* value) const {
    if (!value) return "none";
    const Weight* weight = weights_.find(side, value);
    const bool is_tiny = weight && weight->tensor.rank() < 2 && brief(weight->tensor) != type_text(weight->tensor);
    return is_tiny ? brief(weight->tensor) : fmt::format(R"("{}")", value->name);
  }

  std::vector<std::string> changes_between(const Node& a, const Node& b) const {
    std::vector<std::string> changes;
    const auto compare_attribute = [&](const std::string& name) {
      const Attribute* old = a.attribute(name) ? a.attribute(name) : schema::effective_attribute(a, name);
      const Attribute* fresh = b.attribute(name) ? b.attribute(name) : schema::effective_attribute(b, name);
      if (old && fresh && same_attribute(*old, *fresh)) return;
      changes.push_back(arrow(name, old ? brief(*old) : "none", fresh ? brief(*fresh) : "none"));
    };
    for (const Attribute& attribute : a.attributes()) compare_attribute(attribute.name);
    for (const Attribute& attribute : b.attributes()) {
      if (!a.attribute(attribute.name)) compare_attribute(attribute.name);
    }
    for (size_t slot = 0; slot < std::max(a.inputs().size(), b.inputs().size()); ++slot) {
      if (nodes_.corresponds(a.input(slot), b.input(slot))) continue;
      changes.push_back(
          arrow(fmt::format("input {}", slot), operand_text(kA, a.input(slot)), operand_text(kB, b.input(slot))));
    }
    const auto outputs = [](const Node& node) { return std::ranges::count_if(node.outputs(), std::identity()); };
    if (outputs(a) != outputs(b)) changes.push_back(fmt::format("outputs: {} -> {}", outputs(a), outputs(b)));
    return changes;
  }

  WeightMatching weights_;
  NodeMatching nodes_;
};

}  // namespace

ModelDiff compare(const Model& a, const Model& b) {
  const Comparison comparison({&a, &b});
  return {comparison.nodes(), comparison.weights(), comparison.rewired_outputs()};
}

}  // namespace onnxmill::diff
