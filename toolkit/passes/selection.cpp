#include "passes/selection.h"

#include <fmt/format.h>

namespace onnxmill::passes {

NodeSelection select_nodes(PassContext& context, const Options& options, const std::string& prefix) {
  NodeSelection selection(context.model(), {.names = options.get<TextList>(prefix + "_nodes"),
                                            .operators = options.get<TextList>(prefix + "_ops"),
                                            .has_wildcards = true});
  for (const std::string& name : selection.idle_names()) {
    context.warn(
        fmt::format(R"({}_nodes: "{}" matches no node, or only nodes that were optimized away)", prefix, name));
  }
  for (const std::string& type : selection.idle_operators()) {
    context.warn(fmt::format(R"({}_ops: the model has no operator "{}", or no longer has it)", prefix, type));
  }
  return selection;
}

}  // namespace onnxmill::passes
