// Sequences and optionals.
#include <utility>

#include "eval/dims.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

/// Each entry of a new sequence takes time and memory, however small its tensor.
void pay_for_entries(const Call& call, int64_t count, double bytes_each) {
  call.budget.spend(static_cast<double>(count) * bytes_each);
  call.budget.allocate(static_cast<double>(count) * bytes_each);
}

Sequence copy_of_operand(const Call& call) {
  pay_for_entries(call, std::ssize(call.sequence(0)), sizeof(Tensor));
  return call.sequence(0);
}

}  // namespace

Data sequence_empty(const Call& /*call*/) { return {Datum(Sequence())}; }

Data sequence_construct(const Call& call) { return {Datum(call.tensors())}; }

Data sequence_length(const Call& call) { return {Tensor::scalar<int64_t>(std::ssize(call.sequence(0)))}; }

Data sequence_at(const Call& call) {
  return {call.sequence(0)[wrap_index(call.integer(1), std::ssize(call.sequence(0)))]};
}

Data sequence_insert(const Call& call) {
  Sequence sequence = copy_of_operand(call);
  require(sequence.empty() || sequence.front().type() == call.tensor(1).type(), "the operands differ in type");
  const int64_t size = std::ssize(sequence);
  const int64_t position = call.has(2) ? call.integer(2) : size;
  sequence.insert(sequence.begin() + (position == size ? size : wrap_index(position, size)), call.tensor(1));
  return {Datum(std::move(sequence))};
}

Data sequence_erase(const Call& call) {
  Sequence sequence = copy_of_operand(call);
  sequence.erase(sequence.begin() + wrap_index(call.has(1) ? call.integer(1) : -1, std::ssize(sequence)));
  return {Datum(std::move(sequence))};
}

Data split_to_sequence(const Call& call) {
  constexpr double kBytesPerPiece = 512;
  const Tensor& data = call.tensor(0);
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  if (call.has(1) && call.tensor(1).rank() > 0) {
    pay_for_entries(call, call.tensor(1).count(), kBytesPerPiece);
    return {Datum(pieces(call, data, axis, call.list("split")))};
  }
  const int64_t length = data.dims()[axis];
  const int64_t size = call.has(1) ? call.integer(1) : 1;
  require(size > 0, "the size of a piece must be positive");
  require(!call.has(1) || call.flag("keepdims"), "runtimes differ on keepdims beside a scalar split");
  pay_for_entries(call, divide_up(length, size), kBytesPerPiece);
  Ints sizes(length / size, size);
  if (length % size != 0) sizes.push_back(length % size);
  Sequence sequence = pieces(call, data, axis, sizes);
  if (!call.flag("keepdims")) {
    Ints dims = data.dims();
    dims.erase(dims.begin() + axis);
    for (Tensor& piece : sequence) piece = piece.reshaped(dims);
  }
  return {Datum(std::move(sequence))};
}

Data concat_from_sequence(const Call& call) {
  const int64_t axis = call.int_attribute("axis");
  pay_for_entries(call, std::ssize(call.sequence(0)), sizeof(Tensor));
  return {call.flag("new_axis") ? stacked(call, call.sequence(0), axis) : concatenated(call, call.sequence(0), axis)};
}

Data optional(const Call& call) {
  Datum result = call.has(0) ? call.inputs.front() : Datum();
  result.is_optional = true;
  return {result};
}

Data optional_has_element(const Call& call) {
  return {Tensor::scalar(call.has(0) && call.inputs.front().has_contents())};
}

Data optional_get_element(const Call& call) {
  Datum result = call.inputs.front();
  require(result.has_contents(), "the optional is empty");
  result.is_optional = false;
  return {result};
}

}  // namespace onnxmill::eval::kernels
