#pragma once

#include <string>
#include <string_view>

namespace onnxmill {

class Graph;
class Node;
class Value;
struct Pattern;
struct Target;

/// Hears of all that passes try and do on the model whose `observer` it is. It must not change that model.
class RewriteObserver {
 public:
  virtual ~RewriteObserver() = default;

  /// Begins an attempt, and ends the one before it.
  virtual void offered(const Pattern& /*pattern*/, const Node& /*root*/) {}
  /// The pattern gets to run. Without this, the driver has declined for it.
  virtual void admitted() {}
  /// See `Rewriter::name_pattern`.
  virtual void named(std::string_view /*pattern*/) {}
  /// The node's operator is one that a pattern is looking for. `is_shared` if it is of no use for having other readers.
  virtual void examined(const Node& /*node*/, bool /*is_shared*/) {}
  /// `node` is the one at the insertion point, or null.
  virtual void declined(const Node* /*node*/, const std::string& /*reason*/) {}
  /// The pattern has returned. What it has left unused is erased afterwards.
  virtual void returned(bool /*has_fired*/) {}
  /// No pattern fires any more. Those that were offered live until this returns.
  virtual void patterns_done(const Target& /*target*/) {}

  /// `origin` is the node at the insertion point, or null.
  virtual void created(const Node& /*node*/, const Node* /*origin*/) {}
  virtual void copied(const Node& /*node*/, const Node& /*copy*/) {}
  /// Before its operator, an input or an attribute is set.
  virtual void editing(const Node& /*node*/) {}
  /// For a change that does not show in the node itself, such as "it now computes in float16".
  virtual void changed(const Node& /*node*/, const std::string& /*how*/) {}
  virtual void replacing(const Value& /*from*/, const Value& /*to*/) {}
  virtual void erasing(const Node& /*node*/) {}
};

}  // namespace onnxmill
