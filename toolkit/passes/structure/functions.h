#pragma once

#include <cstddef>
#include <functional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Visits the nodes of its body, and of the graphs that its attributes have as defaults.
void for_each_node_of(const Function& function, const std::function<void(Node&)>& visit);

/// Erases the functions that no chain of calls from the main graph reaches, and gives their number.
size_t erase_unused_functions(Rewriter& rewriter);

}  // namespace onnxmill::passes
