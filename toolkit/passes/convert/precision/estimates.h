// The forward half of the analysis in needs.h: what the graph tells of the size of each value's numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/model.h"

namespace onnxmill::precision {

/// Unless the graph says otherwise, a float input and the result of a trained layer are taken to be *ordinary*: of the
/// order of 1, with outliers of up to this size.
inline constexpr double kOrdinary = 256;
/// A tensor whose largest number is below this has many that are subnormal in float16.
inline constexpr double kFaint = 0x1p-10;
/// So many layers at the start of a model may be fixed transforms, such as an STFT and a bank of mel filters. Nothing
/// says that their results are ordinary.
inline constexpr uint8_t kFrontLayers = 2;

/// With so many terms, a sum is one that keeps growing, as the residual stream of a transformer does.
inline constexpr uint8_t kRunningSum = 3;

struct Estimate {
  /// What a value is made of, constants aside. It decides how large a quotient can be.
  enum class Kind : uint8_t {
    Fixed,      ///< Nothing else.
    Count,      ///< Integers, such as sizes, positions and the sums of quantized layers.
    Statistic,  ///< A sum, mean or norm along some axes, which is as large as what it gets to divide.
    Inverse,    ///< The reciprocal of a statistic.
    Data,
  };

  Kind kind = Kind::Data;
  /// The largest magnitude of a Fixed value. For any other, how many times larger it is than an ordinary one.
  double scale = 1;
  /// Nothing limits it to that scale.
  bool is_unbounded = false;
  /// A float input of the model is part of it, and has met no layer and no bounded operator on the way.
  bool is_raw = false;
  /// The most layers between it and the inputs, counted up to one past `kFrontLayers`.
  uint8_t depth = 0;
  /// How many values that are not Fixed were added up to give it, counted up to `kRunningSum`.
  uint8_t terms = 1;

  bool operator==(const Estimate&) const = default;

  bool is_fixed() const { return kind == Kind::Fixed; }
  bool is_faint() const { return scale > 0 && scale < kFaint; }
  /// Its scale alone is beyond float16.
  bool overflows() const;
  /// Whether float16 has the range for it.
  bool fits() const { return !is_unbounded && !is_faint() && (is_fixed() ? !overflows() : scale <= kOrdinary); }
};

class Estimates {
 public:
  /// `types` has the element type of each value, by id.
  Estimates(const Model& model, std::span<const ElementType> types);

  /// Estimates every value anew, taking these inputs of the model to be unbounded. No constant is read twice.
  void update(std::span<const Value* const> unbounded_inputs);

  const Estimate& of(const Value& value);
  /// The least magnitude above zero in a constant; empty for other values.
  std::optional<double> smallest_in(const Value& value);
  /// False for null, and for integers, booleans and strings.
  bool may_hold_floats(const Value* value) const;

 private:
  void visit(const Graph& graph);
  void visit_bodies(const Node& node);
  bool widen(const Value& port, const Estimate& incoming);

  Estimate of_operands(const Node& node);
  Estimate of_result(const Node& node);
  Estimate of_cast(const Value& operand);
  Estimate of_layer(const Node& node);
  Estimate of_bounded(const Node& node);
  Estimate of_clamp(const Node& node);
  Estimate of_quotient(const Estimate& dividend, const Value& divisor);
  Estimate of_power(const Value& base, double exponent);

  const Model& model_;
  std::span<const ElementType> types_;
  std::vector<std::optional<Estimate>> estimates_;
  std::unordered_map<const Value*, double> smallest_;
  std::unordered_set<const Graph*> visited_functions_;
};

}  // namespace onnxmill::precision
