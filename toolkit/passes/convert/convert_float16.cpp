// Makes a model compute in another floating-point type; precision/assignment.h decides which nodes do.
//
//   before: y = MatMul(x, w)                                    all float
//   after:  y = Cast<float>(MatMul(Cast<float16>(x), w))        with w stored as float16
//
// Leaves blocked and kept nodes, custom operators, quantized groups, sequences, and whatever a schema has no such type
// for. When narrowing, it also leaves what needs float32's range or precision; see precision/needs.h.
#include "passes/convert/precision/retype.h"
#include "passes/pass.h"
#include "passes/selection.h"
#include "support/error.h"

namespace onnxmill::passes {
namespace {

precision::Settings settings_from(const Options& options) {
  const auto& target = options.get<std::string>("to");
  precision::Settings settings{.keep_io_types = options.get<bool>("keep_io_types")};
  if (target == "bfloat16") settings.target = ElementType::BFloat16;
  if (target == "float32") settings.target = ElementType::Float32;
  return settings;
}

void convert(PassContext& context, const Options& options) {
  const precision::Settings settings = settings_from(options);
  const int opset = context.model().opset();
  if (opset == 0) return;
  const int first = settings.target == ElementType::BFloat16 ? 13 : 7;
  if (opset < first || opset > kNewestOpset) {
    throw ModelError("converting to {} needs an opset from {} to {}, and the model has {}; put convert_opset first",
                     name_of(settings.target), first, kNewestOpset, opset);
  }
  precision::retype(context, settings, select_nodes(context, options, "block"));
}

}  // namespace

PassRecord convert_float16() {
  return {
      .summary = "Converts weights and arithmetic from float32 to float16 or bfloat16, or back.",
      .details =
          "A node changes type only if its schema allows it, and a Cast stands only where two types meet. Whatever "
          "needs float32's range or precision keeps it, and so do quantized groups, "
          "sequences and custom operators. No constant is clamped. Weights are converted while they are written, one "
          "at a time.",
      .effects = {.precision = true},
      .options =
          {
              {.name = "to",
               .type = OptionType::Text,
               .summary = "The type to compute in; float32 converts both 16-bit types back.",
               .default_value = std::string("float16"),
               .choices = {"float16", "bfloat16", "float32"}},
              {"keep_io_types", OptionType::Flag, "Keep the types of the model's inputs and outputs.", true},
              {"block_ops", OptionType::List, "Operators and functions that keep their type.", TextList{}},
              {"block_nodes", OptionType::List, "Nodes that keep their type, by name; `*` and `?` are wildcards.",
               TextList{}},
          },
      .example = R"(g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}> {
  h = MatMul(x, w)
  y = Relu(h)
})",
      .create = [](const Options& options) -> Pass {
        return [options](PassContext& context) { convert(context, options); };
      },
      .why_idle = "nothing in the model has the type to convert from, or all that has must keep it",
  };
}

}  // namespace onnxmill::passes
