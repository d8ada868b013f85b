// Operators that run subgraphs. The budget bounds them, so a loop without end is refused.
#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "eval/dims.h"
#include "eval/frame.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

const Graph& subgraph(const Call& call, std::string_view name) {
  const Graph* graph = call.node ? call.node->subgraph(name) : nullptr;
  if (!graph) refuse("a subgraph is missing");
  return *graph;
}

const Tensor& tensor_in(const Datum& datum) {
  if (!datum.tensor || datum.is_optional) refuse("a subgraph gives something other than a tensor");
  return *datum.tensor;
}

bool truth_of(const Call& call, const Datum& condition) {
  const Tensor& tensor = tensor_in(condition);
  require(tensor.type() == ElementType::Bool && tensor.count() == 1, "a condition must be one truth value");
  return call.ints(tensor).front() != 0;
}

/// Runs a body turn by turn. Its first outputs are carried to the next turn, and the others are collected.
class Turns {
 public:
  Turns(const Call& call, Data initial) : call_(call), body_(subgraph(call, "body")), carried_(std::move(initial)) {
    require(body_.outputs().size() >= carried_.size(), "the body has too few outputs");
    collected_.resize(body_.outputs().size() - carried_.size());
  }

  const Data& carried() const { return carried_; }
  std::vector<Sequence>& collected() { return collected_; }

  void run(Data arguments) {
    Data results = Frame(body_, std::move(arguments), call_.frame, call_.budget).outputs();
    for (size_t i = 0; i < collected_.size(); ++i) {
      const Tensor& entry = tensor_in(results[carried_.size() + i]);
      constexpr uint64_t kBytesPerEntry = 256;
      call_.budget.allocate(static_cast<double>(kBytesPerEntry + entry.byte_size()));
      collected_[i].push_back(entry);
    }
    results.resize(carried_.size());
    carried_ = std::move(results);
  }

 private:
  const Call& call_;
  const Graph& body_;
  Data carried_;
  std::vector<Sequence> collected_;
};

/// After no turns the shape of a collected output is a runtime's guess, so it is left uncomputed.
Datum stack_of(const Call& call, Sequence entries, int64_t axis) {
  return entries.empty() ? Datum() : stacked(call, std::move(entries), axis);
}

Ints scan_option(const Call& call, std::string_view name, size_t count) {
  Ints values = call.find_list(name).value_or(Ints(count));
  require(values.size() == count, "a list does not match the scanned values");
  return values;
}

}  // namespace

/// Gives the outputs that can be computed, even if the branch reads unknown values for others.
Data if_then_else(const Call& call) {
  const Graph& branch = subgraph(call, truth_of(call, call.inputs.front()) ? "then_branch" : "else_branch");
  require(branch.outputs().size() == call.output_count(), "the branch has the wrong number of outputs");
  Frame frame(branch, {}, call.frame, call.budget);
  Data results(call.output_count());
  for (size_t i = 0; i < results.size(); ++i) {
    if (const Datum* result = call.wants(i) ? frame.find(*branch.outputs()[i].value) : nullptr) results[i] = *result;
  }
  return results;
}

Data loop(const Call& call) {
  require(call.has(0) || call.has(1), "the loop has no end");
  const int64_t most_turns = call.has(0) ? call.integer(0) : std::numeric_limits<int64_t>::max();
  // The condition is carried like the values that follow it.
  Data initial{Tensor::scalar(!call.has(1) || truth_of(call, call.inputs[1]))};
  for (size_t i = 2; i < call.inputs.size(); ++i) initial.push_back(call.inputs[i]);
  Turns turns(call, std::move(initial));
  // ONNX Runtime passes the counter and the condition with the rank that the body declares for them.
  for (const Port& input : subgraph(call, "body").inputs() | std::views::take(2)) {
    const std::optional<Shape>& shape = input.declaration.type.shape;
    require(!shape || shape->empty() || !input.value->is_used(), "the counter or the condition is not a scalar");
  }
  for (int64_t turn = 0; turn < most_turns; ++turn) {
    if (!truth_of(call, turns.carried().front())) {
      require(call.has(1), "runtimes differ on whether the body can end a loop that has no condition");
      break;
    }
    Data arguments = turns.carried();
    arguments.insert(arguments.begin(), Tensor::scalar(turn));
    turns.run(std::move(arguments));
  }
  Data results(turns.carried().begin() + 1, turns.carried().end());
  for (Sequence& entries : turns.collected()) results.push_back(stack_of(call, std::move(entries), 0));
  return results;
}

Data scan(const Call& call) {
  require(call.opset >= 9, "the batched Scan of opset 8 is not supported");
  const int64_t scanned = call.int_attribute("num_scan_inputs");
  require(scanned > 0 && scanned <= std::ssize(call.inputs), "the number of scanned inputs is out of range");
  const size_t states = call.inputs.size() - scanned;
  Ints axes = scan_option(call, "scan_input_axes", scanned);
  const Ints backward = scan_option(call, "scan_input_directions", scanned);
  std::vector<Tensor> sources;
  for (int64_t i = 0; i < scanned; ++i) {
    sources.push_back(call.loaded(call.tensor(states + i)));
    axes[i] = wrap_index(axes[i], sources[i].rank());
    require(sources[i].dims()[axes[i]] == sources[0].dims()[axes[0]], "the scanned inputs differ in length");
  }

  Turns turns(call, Data(call.inputs.begin(), call.inputs.end() - scanned));
  const int64_t length = sources[0].dims()[axes[0]];
  for (int64_t turn = 0; turn < length; ++turn) {
    Data arguments = turns.carried();
    for (int64_t i = 0; i < scanned; ++i) {
      const int64_t index = backward[i] != 0 ? length - 1 - turn : turn;
      arguments.emplace_back(call.loaded(gathered(call, sources[i], axes[i], {index}, {})));
    }
    turns.run(std::move(arguments));
  }

  Data results = turns.carried();
  std::vector<Sequence>& collected = turns.collected();
  const Ints output_axes = scan_option(call, "scan_output_axes", collected.size());
  const Ints prepended = scan_option(call, "scan_output_directions", collected.size());
  for (size_t i = 0; i < collected.size(); ++i) {
    if (prepended[i] != 0) std::ranges::reverse(collected[i]);
    results.push_back(stack_of(call, std::move(collected[i]), output_axes[i]));
  }
  return results;
}

Data sequence_map(const Call& call) {
  Turns turns(call, {});
  const size_t length = call.sequence(0).size();
  for (const Datum& operand : call.inputs) {
    require(!operand.sequence || operand.sequence->size() == length, "the sequences differ in length");
  }
  for (size_t turn = 0; turn < length; ++turn) {
    Data arguments = call.inputs;
    for (Datum& argument : arguments) {
      if (argument.sequence) argument = (*argument.sequence)[turn];
    }
    turns.run(std::move(arguments));
  }
  Data results;
  for (Sequence& entries : turns.collected()) results.emplace_back(std::move(entries));
  return results;
}

}  // namespace onnxmill::eval::kernels
