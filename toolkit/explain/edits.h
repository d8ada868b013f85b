#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "explain/attempt.h"
#include "explain/journal.h"

namespace onnxmill::explain {

/// Collects the edits of one pattern, or of a pass that has none, and then tells what they did to each followed node.
/// Its members are those of a RewriteObserver.
class Edits {
 public:
  explicit Edits(Journal& journal) : journal_(journal) {}

  /// Without a pattern, new nodes belong together if they were made one after the other for the same `origin`.
  void created(const Node& node, const Node* origin);
  void copied(const Node& node, const Node& copy);
  void editing(const Node& node);
  void replacing(const Value& from, const Value& to);
  void erasing(const Node& node);

  /// Call it once for each object. `attempt` is the one that made the edits, or null.
  void tell(const Attempt* attempt);

 private:
  using Nodes = std::vector<const Node*>;

  /// Its inputs, and the rest of it as text.
  struct Form {
    std::string op;
    std::vector<const Value*> inputs;
    std::map<std::string, std::string> attributes;
  };

  static Form form_of(const Node& node);
  static std::string change_between(const Form& before, const Form& after);

  NodeLabel old_label(const Node& node) const;
  const Value* replacement_of(const Node& node) const;
  Nodes heirs_of(const Node& node, const Value* replacement) const;
  Event fate_of(const Node& node);
  void add(const Node& node, Event event);

  Journal& journal_;
  const Attempt* attempt_ = nullptr;
  boost::unordered_flat_set<const Node*> matched_;  ///< By the attempt.
  const Node* origin_ = nullptr;
  std::vector<Nodes> batches_;
  boost::unordered_flat_map<const Node*, size_t> batch_of_;
  std::vector<std::pair<const Node*, const Node*>> copies_;
  Nodes edited_;
  boost::unordered_flat_map<const Node*, Form> old_forms_;
  boost::unordered_flat_map<const Value*, const Value*> replacements_;
  boost::unordered_flat_map<const Value*, std::string> old_names_;
  std::vector<std::pair<const Node*, const Value*>> new_weights_;
  Nodes erased_;
};

}  // namespace onnxmill::explain
