#pragma once

#include <map>
#include <stop_token>
#include <variant>
#include <vector>

#include "passes/quantize/choices.h"
#include "passes/quantize/dynamic_form.h"
#include "passes/quantize/static_form.h"
#include "passes/quantize/statistics.h"

namespace onnxmill::quantization {

/// The opset that the weight needs in that form; 0 for any.
int opset_for(const Weight& weight, Form form, Rewriter& rewriter);

/// Whether the weight can take the form at all.
bool can_take(const Weight& weight, Form form, int64_t block_size);

/// Carries out choices, on one model or on any number of its clones. It rounds each weight once for each form.
class Quantizer {
 public:
  /// Rewrites the model, whose opset must suffice. A weight that cannot have its form after all gets a plainer one, and
  /// `choices` then say so. Their block size and activations must be the same in each call.
  void apply(Choices& choices, Rewriter& rewriter, const std::stop_token& stop);

 private:
  /// Holds nothing for a weight that is not finite.
  using Rounded = std::variant<std::monostate, Quantized, IntegerProduct, IntegerConvolution>;

  static Rounded round(const Weight& weight, Form form, int64_t block_size, const Activations& activations);

  std::vector<std::map<Form, Rounded>> rounded_;  ///< By weight.
};

/// The reason for a weight that holds NaN or infinity.
inline constexpr std::string_view kNotFinite = "it holds NaN or infinity";

}  // namespace onnxmill::quantization
