// A Loop or a Scan with a proven number of turns, as that many copies of its body.
#include <algorithm>

#include "ir/walk.h"
#include "passes/lower/lowerings.h"
#include "passes/structure/subgraphs.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

/// Of the whole model, so that nested loops cannot multiply beyond it.
constexpr size_t kMaxUnrolledNodes = size_t{1} << 20;

/// Whether the body's condition is true whenever the one that it is given is.
bool goes_on(Builder& build, const Graph& body) {
  const Value* condition = body.outputs().front().value;
  while (condition->producer() && condition->producer()->is(Op::Identity)) condition = condition->producer()->input(0);
  return condition == body.inputs()[1].value || build.known_number(condition).value_or(0) != 0;
}

int64_t entry_of(const Node& scan, std::string_view list, size_t index) {
  const Ints entries = schema::attribute<Ints>(scan, list).value_or(Ints());
  return index < entries.size() ? entries[index] : 0;
}

size_t scanned_inputs(const Node& scan) { return static_cast<size_t>(schema::int_attribute(scan, "num_scan_inputs")); }

/// Runs `turn`, which takes the carried values and gives them anew, followed by one item of each scan output.
Values unrolled(Builder& build, const Node& node, Values carried, const std::function<Values(int64_t, Values)>& turn) {
  const int64_t turns = turns_of(build, node);
  size_t body_nodes = node.outputs().size() + 1;
  for_each_node(*node.subgraph("body"), [&](const Node& /*inner*/) { ++body_nodes; });
  const size_t room = kMaxUnrolledNodes - std::min(kMaxUnrolledNodes, node.graph().model().node_id_limit());
  if (std::cmp_greater(turns, room / body_nodes))
    throw Unsupported("unrolling its {} iterations would take the model beyond {} nodes", turns, kMaxUnrolledNodes);

  const size_t count = carried.size();
  std::vector<Values> items(node.outputs().size() - count);
  for (int64_t index = 0; index < turns; ++index) {
    carried = turn(index, std::move(carried));
    for (size_t i = 0; i < items.size(); ++i)
      items[i].push_back(build.unsqueeze(carried[count + i], {entry_of(node, "scan_output_axes", i)}));
    carried.resize(count);
  }
  for (size_t i = 0; i < items.size(); ++i) {
    if (entry_of(node, "scan_output_directions", i) != 0) std::ranges::reverse(items[i]);
    carried.push_back(build.emit(Op::Concat, items[i], {{"axis", entry_of(node, "scan_output_axes", i)}}));
  }
  return carried;
}

}  // namespace

int64_t turns_of(Builder& build, const Node& node) {
  if (node.is(Op::Scan) && node.opset() < 9) throw Unsupported("below opset 9, a Scan has a batch axis");
  if (const auto obstacle = passes::obstacle_to_unrolling(node)) throw Unsupported("{}", *obstacle);
  std::optional<int64_t> turns;
  if (node.is(Op::Scan)) {
    const Value* scanned = node.input(node.inputs().size() - scanned_inputs(node));
    turns = build.known_size(scanned, entry_of(node, "scan_input_axes", 0));
  } else {
    // Without a first condition, the standard has the body's ignored, and ONNX Runtime obeys it.
    if ((node.input(1) && build.known_number(node.input(1)).value_or(0) == 0) ||
        !goes_on(build, *node.subgraph("body")))
      throw Unsupported("its condition may end it early");
    if (const auto limit = build.known_ints(node.input(0)); limit && limit->size() == 1) turns = limit->front();
  }
  if (!turns) throw Unsupported("the number of its iterations is not constant");
  if (*turns < 1) throw Unsupported("it runs no turn");
  return *turns;
}

Values loop(Builder& build, const Node& node) {
  const auto first = node.inputs().subspan(std::min<size_t>(2, node.inputs().size()));
  return unrolled(build, node, {first.begin(), first.end()}, [&](int64_t index, Values carried) {
    return passes::inline_turn(node, index, std::move(carried), build.rewriter());
  });
}

Values scan(Builder& build, const Node& node) {
  const int64_t turns = turns_of(build, node);
  const auto scanned = node.inputs().last(scanned_inputs(node));
  const auto first = node.inputs().first(node.inputs().size() - scanned.size());
  return unrolled(build, node, {first.begin(), first.end()}, [&](int64_t index, Values arguments) {
    for (size_t i = 0; i < scanned.size(); ++i) {
      const int64_t at = entry_of(node, "scan_input_directions", i) != 0 ? turns - 1 - index : index;
      arguments.push_back(build.gather(scanned[i], build.integer(at), entry_of(node, "scan_input_axes", i)));
    }
    return build.rewriter().inline_graph(*node.subgraph("body"), arguments);
  });
}

}  // namespace onnxmill::lower
