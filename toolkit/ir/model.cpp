#include "ir/model.h"

namespace onnxmill {

std::optional<int64_t> imported_version(std::span<const OpsetImport> imports, std::string_view domain) {
  const bool wants_default = is_default_domain(domain);
  std::optional<int64_t> version;
  for (const OpsetImport& entry : imports) {
    if (wants_default ? !is_default_domain(entry.domain) : entry.domain != domain) continue;
    if (version && *version != entry.version) return std::nullopt;
    version = entry.version;
  }
  return version;
}

Model::Model() : graph_(&graph_pool_.emplace_back(*this, nullptr)) {}
Model::~Model() = default;

int Model::opset() const { return graph_->opset(); }

Function* Model::find_function(const OperatorName& id) const {
  const auto found = functions_by_id_.find(id);
  return found == functions_by_id_.end() ? nullptr : found->second;
}

Function* Model::callee(const Node& node) const {
  return node.is(Op::Unknown) && !functions_.empty() ? find_function(node.operator_name()) : nullptr;
}

Function& Model::add_function(OperatorName id) {
  Function& function = function_pool_.emplace_back(std::move(id));
  function.body = &graph_pool_.emplace_back(*this, &function);
  functions_.push_back(&function);
  functions_by_id_.emplace(function.id, &function);
  return function;
}

void Model::erase_functions(const std::function<bool(const Function&)>& drop) {
  std::erase_if(functions_, [&](const Function* function) {
    if (!drop(*function)) return false;
    function->body->erase_contents();
    functions_by_id_.erase(function->id);
    return true;
  });
}

Graph& Model::add_subgraph(const Graph& parent) { return graph_pool_.emplace_back(*this, parent.function()); }

}  // namespace onnxmill
