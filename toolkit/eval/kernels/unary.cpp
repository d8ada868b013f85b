// Functions of one number. Floats of every width go through double, and are rounded once.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"

namespace onnxmill::eval::kernels {
namespace {

double sigmoid(double x) { return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x)); }
double softplus(double x) { return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x)); }

using Plain = double (*)(double);

Plain plain_function(Op op) {
  switch (op) {
    case Op::Abs: return [](double x) { return std::fabs(x); };
    case Op::Acos: return [](double x) { return std::acos(x); };
    case Op::Acosh: return [](double x) { return std::acosh(x); };
    case Op::Asin: return [](double x) { return std::asin(x); };
    case Op::Asinh: return [](double x) { return std::asinh(x); };
    case Op::Atan: return [](double x) { return std::atan(x); };
    case Op::Atanh: return [](double x) { return std::atanh(x); };
    case Op::Ceil: return [](double x) { return std::ceil(x); };
    case Op::Cos: return [](double x) { return std::cos(x); };
    case Op::Cosh: return [](double x) { return std::cosh(x); };
    case Op::Erf: return [](double x) { return std::erf(x); };
    case Op::Exp: return [](double x) { return std::exp(x); };
    case Op::Expm1: return [](double x) { return std::expm1(x); };
    case Op::Floor: return [](double x) { return std::floor(x); };
    case Op::HardSwish: return [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); };
    case Op::Log: return [](double x) { return std::log(x); };
    case Op::Log1p: return [](double x) { return std::log1p(x); };
    case Op::Mish: return [](double x) { return x * std::tanh(softplus(x)); };
    case Op::Neg: return [](double x) { return -x; };
    case Op::Reciprocal: return [](double x) { return 1 / x; };
    case Op::Relu: return [](double x) { return x < 0 ? 0 : x; };
    case Op::Round: return [](double x) { return std::nearbyint(x); };
    case Op::Sigmoid: return sigmoid;
    case Op::Sign: return [](double x) { return x == 0 ? 0 : std::copysign(1.0, x); };
    case Op::Sin: return [](double x) { return std::sin(x); };
    case Op::Sinh: return [](double x) { return std::sinh(x); };
    case Op::Softplus: return softplus;
    case Op::Softsign: return [](double x) { return x / (1 + std::fabs(x)); };
    case Op::Sqrt: return [](double x) { return std::sqrt(x); };
    case Op::Tan: return [](double x) { return std::tan(x); };
    case Op::Tanh: return [](double x) { return std::tanh(x); };
    default: return nullptr;
  }
}

Tensor map_plain(const Call& call, Plain function) {
  return map_as<double>(call, call.tensor(0).type(), function, call.tensor(0));
}

/// In two's complement, so that the lowest integer is its own negation.
Tensor map_integers(const Call& call) {
  require(call.op == Op::Abs || call.op == Op::Neg || call.op == Op::Relu || call.op == Op::Sign,
          "the standard does not say how to round the result");
  const Tensor& data = call.tensor(0);
  const auto function = [op = call.op, is_signed = is_signed_integer(data.type())](uint64_t x) -> uint64_t {
    const bool negative = is_signed && static_cast<int64_t>(x) < 0;
    if (op == Op::Sign) return negative ? ~uint64_t{0} : std::min<uint64_t>(x, 1);
    if (op == Op::Relu) return negative ? 0 : x;
    return negative || op == Op::Neg ? 0 - x : x;
  };
  return map_as<uint64_t>(call, data.type(), function, data);
}

/// An activation with up to two float attributes.
struct Parametric {
  std::string_view first;
  std::string_view second;
  double (*function)(double x, double first, double second);
};

Parametric parametric_function(Op op) {
  switch (op) {
    case Op::Celu: return {"alpha", "", [](double x, double a, double) { return x > 0 ? x : a * std::expm1(x / a); }};
    case Op::Elu: return {"alpha", "", [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }};
    case Op::HardSigmoid:
      return {"alpha", "beta", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }};
    case Op::LeakyRelu: return {"alpha", "", [](double x, double a, double) { return x < 0 ? a * x : x; }};
    case Op::Selu:
      return {"alpha", "gamma", [](double x, double a, double g) { return g * (x > 0 ? x : a * std::expm1(x)); }};
    case Op::Shrink:
      return {"lambd", "bias", [](double x, double l, double b) { return x < -l ? x + b : (x > l ? x - b : 0); }};
    case Op::Swish: return {"alpha", "", [](double x, double a, double) { return x * sigmoid(a * x); }};
    default: return {"alpha", "", [](double x, double a, double) { return x > a ? x : 0; }};
  }
}

}  // namespace

Data plain(const Call& call) {
  if (!is_floating(call.tensor(0).type())) return {map_integers(call)};
  require(call.op != Op::Sign || !has_nan(call, call.tensor(0)), "runtimes differ on the sign of NaN");
  return {map_plain(call, plain_function(call.op))};
}

Data gelu(const Call& call) {
  const std::string_view approximation = call.string_attribute("approximate");
  if (approximation == "none")
    return {map_plain(call, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; })};
  require(approximation == "tanh", "the approximation is not known");
  return {map_plain(call, [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  })};
}

Data parametric(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(is_floating(data.type()), "the standard does not say how to round the result");
  const Parametric activation = parametric_function(call.op);
  const double first = call.float_attribute(activation.first);
  const double second = call.float_attribute(activation.second);
  require(call.op != Op::Celu || first > 0, "Celu needs a positive alpha");
  const auto function = [=, apply = activation.function](double x) { return apply(x, first, second); };
  return {map_as<double>(call, data.type(), function, data)};
}

}  // namespace onnxmill::eval::kernels
