#pragma once

#include <absl/container/inlined_vector.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "rules/opsets.h"
#include "rules/rule.h"

namespace onnxmill::rules {

/// Tells which rules may match at a node, at a cost that does not grow with the number of rules.
///
/// It is a path index. A *feature* is a way from the root through producers, which may end in a constant, an attribute
/// or a size: "a Div, whose second input is an Add, which reads a 1". The features of all rules form a tree, and one
/// walk finds those that a node has. Each rule is filed under its rarest feature.
class Index {
 public:
  /// For nodes of one opset. The rules must outlive it.
  Index(std::span<const Rule> rules, int opset, OpsetViews& views);

  /// The state of one thread's lookups.
  class Lookup {
   public:
    Lookup(const Index& index, Rewriter& rewriter) : index_(index), rewriter_(rewriter) {}

    /// The rules of which the node has every feature, in their order. The list holds until the next call.
    std::span<const uint32_t> candidates(const Node& root);

   private:
    void follow(uint32_t feature, size_t probe, uint64_t key, const Node* next);
    void explore(uint32_t feature, const Node& node);

    const Index& index_;
    Rewriter& rewriter_;
    std::vector<bool> has_ = std::vector<bool>(index_.features_.size());
    std::vector<uint32_t> found_;
    std::vector<uint32_t> candidates_;
  };

 private:
  /// A question about a node, whose answer is a key.
  struct Probe {
    enum class Kind : uint8_t { Producer, Constant, Size, Attribute };
    static constexpr size_t kAnySlot = SIZE_MAX;

    Kind kind = Kind::Producer;
    size_t slot = 0;
    int64_t axis = 0;
    std::string_view attribute;

    bool operator==(const Probe&) const = default;
  };

  struct Feature {
    std::vector<Probe> probes;  ///< Those that lead further.
    std::vector<uint32_t> filed_rules;
    size_t rule_count = 0;
  };

  class Filer;

  std::vector<Feature> features_;  ///< The first is the empty one, whose one probe is for the root itself.
  /// By feature, probe and key. Numbers that differ may round alike, so one key can lead to several features.
  boost::unordered_flat_map<std::tuple<uint32_t, size_t, uint64_t>, absl::InlinedVector<uint32_t, 1>> next_;
  std::vector<std::vector<uint32_t>> features_of_rules_;
};

}  // namespace onnxmill::rules
