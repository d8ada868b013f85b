#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/annotations.h"
#include "ir/graph.h"
#include "ir/outline.h"

namespace onnxmill {

class RewriteObserver;

struct OpsetImport {
  std::string domain;
  int64_t version = 0;
  Unmodeled unmodeled;
};

/// Knows both spellings of the default domain. Empty if the domain is not imported, or is at two versions.
std::optional<int64_t> imported_version(std::span<const OpsetImport> imports, std::string_view domain);

/// A local function.
struct Function {
  OperatorName id;
  std::vector<std::string> required_attributes;
  std::vector<Attribute> attribute_defaults;
  std::vector<OpsetImport> opset_imports;
  Annotations annotations;
  Graph* body = nullptr;
};

/// Owns all of its graphs, nodes and values. Their addresses hold for its whole life, so it does not move.
class Model {
 public:
  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  Graph& graph() { return *graph_; }
  const Graph& graph() const { return *graph_; }
  /// The version of the default domain; 0 if it is not imported.
  int opset() const;

  /// In the file's order.
  std::span<Function* const> functions() const { return functions_; }
  Function* find_function(const OperatorName& id) const;
  /// The local function that `node` calls, or null.
  Function* callee(const Node& node) const;
  /// Adds a function with an empty body. `id` must be new.
  Function& add_function(OperatorName id);
  void erase_functions(const std::function<bool(const Function&)>& drop);

  /// An empty graph, to become an attribute of a node in `parent`.
  Graph& add_subgraph(const Graph& parent);

  const Outline& outline() const { return outline_; }

  /// Whether it is as its file had it, so that its names can be written back unchecked. Any edit of a graph's structure
  /// ends that, and so does any pass that changes something.
  bool is_as_read() const { return is_as_read_; }
  void mark_as_read() { is_as_read_ = true; }
  void mark_edited() { is_as_read_ = false; }

  /// Above every `id` given out so far.
  size_t node_id_limit() const { return node_pool_.size(); }
  size_t value_id_limit() const { return value_pool_.size(); }

  int64_t ir_version = 0;
  std::vector<OpsetImport> opset_imports;
  std::string producer_name;
  std::string producer_version;
  Annotations annotations;
  Ancestry ancestry;
  /// Hears of what passes do to this model, and not to its clones. Null unless the user wants an explanation.
  RewriteObserver* observer = nullptr;
  /// Training graphs, kept in `annotations`, may read any value and assign to any initializer.
  bool has_training_info = false;
  /// It says how to spread it over several devices. That too is kept in `annotations`.
  bool has_device_configurations = false;
  /// The user vouches that input axes of one name have one size.
  bool axis_names_are_sizes = false;
  /// Its weights came from side files, so by default they go to one.
  bool had_external_data = false;

 private:
  friend class Graph;
  friend class Node;

  bool is_as_read_ = false;
  Outline outline_;
  std::deque<Graph> graph_pool_;
  // Nodes lie side by side in the order of their making, which is mostly the order in which they are walked.
  std::pmr::monotonic_buffer_resource node_memory_;
  std::pmr::monotonic_buffer_resource value_memory_;
  std::pmr::deque<Node> node_pool_{&node_memory_};
  std::pmr::deque<Value> value_pool_{&value_memory_};
  std::deque<Function> function_pool_;
  Graph* graph_;
  std::vector<Function*> functions_;
  std::map<OperatorName, Function*> functions_by_id_;
};

}  // namespace onnxmill
