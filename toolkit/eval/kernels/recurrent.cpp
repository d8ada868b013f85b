// RNN, GRU and LSTM with their default activations.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/matrix_product.h"
#include "eval/rearrange.h"
#include "ir/numbers.h"

namespace onnxmill::eval::kernels {
namespace {

using Vector = std::vector<double>;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// The parameters of one direction. Matrices have a row for each gate and unit.
struct Cell {
  int64_t gates;
  int64_t units;
  int64_t features;
  const double* input_weights;
  const double* state_weights;
  const double* biases;  ///< Those of the input, then those of the state.
  const double* peepholes;
  bool linear_before_reset;

  Vector from_input(const double* x) const { return affine(input_weights, biases, x, features); }
  Vector from_state(const double* h) const { return affine(state_weights, biases + gates * units, h, units); }

  Vector affine(const double* weights, const double* bias, const double* x, int64_t depth) const {
    Vector sums(bias, bias + gates * units);
    add_product(weights, x, sums.data(), {gates * units, depth, 1});
    return sums;
  }

  void step_rnn(const double* x, double* h) const {
    const Vector a = from_input(x);
    const Vector b = from_state(h);
    for (int64_t i = 0; i < units; ++i) h[i] = std::tanh(a[i] + b[i]);
  }

  void step_gru(const double* x, double* h) const {
    const Vector a = from_input(x);
    const Vector b = from_state(h);
    Vector reset(units);
    for (int64_t i = 0; i < units; ++i) {
      reset[i] = logistic(a[units + i] + b[units + i]) * (linear_before_reset ? b[2 * units + i] : h[i]);
    }
    const Vector c = linear_before_reset ? Vector() : from_state(reset.data());
    for (int64_t i = 0; i < units; ++i) {
      const double update = logistic(a[i] + b[i]);
      const double candidate = std::tanh(a[2 * units + i] + (linear_before_reset ? reset[i] : c[2 * units + i]));
      h[i] = (1 - update) * candidate + update * h[i];
    }
  }

  void step_lstm(const double* x, double* h, double* c) const {
    const Vector a = from_input(x);
    const Vector b = from_state(h);
    for (int64_t i = 0; i < units; ++i) {
      const auto sum = [&](int64_t gate) { return a[gate * units + i] + b[gate * units + i]; };
      const auto opening = [&](int64_t gate) { return logistic(sum(gate) + peepholes[gate * units + i] * c[i]); };
      enum : uint8_t { kInput, kOutput, kForget, kCandidate };
      c[i] = opening(kForget) * c[i] + opening(kInput) * std::tanh(sum(kCandidate));
      h[i] = opening(kOutput) * std::tanh(c[i]);
    }
  }
};

void check_options(const Call& call) {
  require(call.opset >= 7 && !call.attribute("clip") && !call.flag("input_forget"), "this form is not supported");
  for (const Attribute& attribute : call.attributes) {
    require(!attribute.name.starts_with("activation"), "only the default activations are supported");
  }
}

}  // namespace

Data recurrent(const Call& call) {
  check_options(call);
  const std::string_view direction = call.string_attribute("direction");
  require(direction == "forward" || direction == "reverse" || direction == "bidirectional",
          "the direction is not known");
  const Tensor& data = call.tensor(0);
  require(data.rank() == 3 && data.count() > 0 && call.tensor(2).rank() == 3,
          "an operand is empty or has the wrong rank");
  const bool batch_first = call.flag("layout");
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const int64_t steps = data.dims()[batch_first ? 1 : 0];
  const int64_t batch = data.dims()[batch_first ? 0 : 1];
  const int64_t features = data.dims()[2];
  const int64_t units = call.tensor(2).dims()[2];
  const int64_t gates = call.op == Op::LSTM ? 4 : (call.op == Op::GRU ? 3 : 1);
  require(units > 0 && call.int_attribute("hidden_size", units) == units, "hidden_size does not match the weights");
  require(!call.has(4) || std::ranges::equal(call.list("sequence_lens"), std::views::repeat(steps, batch)),
          "sequences of different lengths are not supported");

  // Omitted operands are zeros. Those with a batch axis are brought into the default layout.
  const auto operand = [&](size_t input, const Ints& dims, bool has_batch = false) {
    Tensor tensor = call.has(input) ? call.tensor(input) : expanded(call, zero_of(data.type()), dims);
    if (call.has(input) && has_batch && batch_first && tensor.rank() == 3)
      tensor = transposed(call, tensor, Ints{1, 0, 2});
    require(tensor.dims() == dims && all_finite(call, tensor), "an operand has the wrong shape or is not finite");
    return call.doubles(tensor);
  };
  const int64_t rows = gates * units;
  const Ints state_dims{directions, batch, units};
  const Ints history_dims{steps, directions, batch, units};
  call.budget.allocate_numbers(checked_count(history_dims));
  call.budget.spend(static_cast<double>(product(history_dims)) *
                    static_cast<double>(gates * (features + 2 * units + 256)));
  const Vector x = operand(0, {steps, batch, features}, true);
  const Vector w = operand(1, {directions, rows, features});
  const Vector r = operand(2, {directions, rows, units});
  const Vector b = operand(3, {directions, 2 * rows});
  Vector h = operand(5, state_dims, true);
  Vector c = operand(6, state_dims, true);
  const Vector p = operand(7, {directions, 3 * units});

  Vector history(product(history_dims));
  for (int64_t d = 0; d < directions; ++d) {
    const Cell cell{gates,
                    units,
                    features,
                    &w[d * rows * features],
                    &r[d * rows * units],
                    &b[d * 2 * rows],
                    &p[d * 3 * units],
                    call.flag("linear_before_reset")};
    for (int64_t turn = 0; turn < steps; ++turn) {
      const int64_t step = d == 1 || direction == "reverse" ? steps - 1 - turn : turn;
      for (int64_t n = 0; n < batch; ++n) {
        const double* input = &x[(step * batch + n) * features];
        const int64_t state = (d * batch + n) * units;
        if (call.op == Op::RNN) cell.step_rnn(input, &h[state]);
        if (call.op == Op::GRU) cell.step_gru(input, &h[state]);
        if (call.op == Op::LSTM) cell.step_lstm(input, &h[state], &c[state]);
        std::copy_n(&h[state], units, &history[step * h.size() + state]);
      }
    }
  }
  const auto result = [&](const Vector& values, const Ints& dims, const Ints& to_batch_first) {
    const Tensor tensor = tensor_of_doubles(data.type(), dims, values);
    return batch_first ? transposed(call, tensor, to_batch_first) : tensor;
  };
  return {result(history, history_dims, {2, 0, 1, 3}), result(h, state_dims, {1, 0, 2}),
          result(c, state_dims, {1, 0, 2})};
}

}  // namespace onnxmill::eval::kernels
