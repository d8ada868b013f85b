// Before: MatMul(x, W),                              Gather(T, i)
// After:  MatMul(x, DequantizeLinear(q, scales)),    Cast(Gather(q, i)) * Gather(scales, i)
//
// With samples, layers also compute with integers; see dynamic_form.h and static_form.h.
//
// Leaves a weight that is tiny, is not finite, or has a reader that is no layer, and says why.
#include <algorithm>

#include "passes/convert/convert_opset.h"
#include "passes/pass.h"
#include "passes/quantize/choices_file.h"
#include "passes/quantize/error_budget.h"
#include "passes/quantize/planning.h"
#include "passes/selection.h"
#include "support/error.h"

namespace onnxmill::passes {

PassRecord tie_weights();

}  // namespace onnxmill::passes

namespace onnxmill::quantization {
namespace {

constexpr double kBudgetForEightBits = 0.1;
constexpr double kBudgetForFourBits = 0.2;
constexpr double kLimitForEightBits = 0.15;
constexpr double kLimitForFourBits = 0.5;
constexpr double kLimitOverBudget = 3;

std::vector<std::filesystem::path> sample_patterns(const Options& options) {
  return {std::from_range, options.get<TextList>("samples")};
}

bool is_calibrated(const Options& options) {
  return options.get<bool>("calibrate") || options.find<double>("max_error") ||
         !options.get<TextList>("samples").empty();
}

double budget_of(const Options& options) {
  const auto* given = options.find<double>("max_error");
  return given ? *given : (options.get<int64_t>("bits") == 8 ? kBudgetForEightBits : kBudgetForFourBits);
}

class Quantization {
 public:
  Quantization(PassContext& context, const Options& options) : context_(context), options_(options) {}

  void run() {
    const Target& target = context_.target();
    if (options_.get<int64_t>("bits") == 4 && !target.types.contains(ElementType::UInt4))
      throw ModelError("the target {} has no integers of 4 bits; quantize to 8", target.name);
    passes::tie_weights().create({})(context_);
    const auto* saved = options_.find<std::string>("choices");
    // Missing samples should show before any work is done.
    std::optional<SampleRunner> samples;
    if (!saved && is_calibrated(options_)) samples.emplace(context_.sampler(), sample_patterns(options_), model());

    // The opset follows from the rules alone, so that saved choices meet the very model that they were made for.
    Choices choices = choose();
    if (raise_opset_for(choices)) choices = choose();
    const std::vector<Weight> weights = find_weights(model());
    if (saved) {
      choices = load_choices(located(*saved), weights, find_watches(weights, context_.rewriter()));
      require_opset_for(weights, choices);
    } else if (samples) {
      choices.activations = measure_activations(model(), *samples);
      const Budget budget{budget_of(options_), options_.get<int64_t>("max_runs")};
      fit_error_budget(model(), choices, budget, *samples, quantizer_, context_.stop());
    }
    // Rewriting moves the names to the new values.
    const std::vector<WeightLabel> labels = labels_of(weights);
    quantizer_.apply(choices, context_.rewriter(), context_.stop());
    if (const auto* path = options_.find<std::string>("save_choices"); path && context_.sampler().may_save())
      save_choices(choices, labels, located(*path));
    report(labels, choices);
  }

 private:
  const Model& model() const { return context_.model(); }

  std::filesystem::path located(const std::string& pattern) const { return context_.sampler().place().locate(pattern); }

  Choices choose() {
    Filter filter{.excluded = passes::select_nodes(context_, options_, "exclude")};
    if (!options_.get<TextList>("include_nodes").empty() || !options_.get<TextList>("include_ops").empty()) {
      filter.included = passes::select_nodes(context_, options_, "include");
    }
    const Goal goal{static_cast<int>(options_.get<int64_t>("bits")), options_.get<int64_t>("block_size"),
                    options_.get<int64_t>("min_elements"), is_calibrated(options_)};
    return choose_by_rules(find_weights(model()), goal, filter, context_.rewriter());
  }

  int opset_of(std::span<const Weight> weights, const Choices& choices) const {
    int opset = 0;
    for (const auto& [weight, choice] : std::views::zip(weights, choices.weights))
      opset = std::max(opset, opset_for(weight, choice.form, context_.rewriter()));
    return opset;
  }

  bool raise_opset_for(const Choices& choices) {
    const int opset = opset_of(find_weights(model()), choices);
    if (opset <= model().opset()) return false;
    if (const int limit = context_.target().last_opset; opset > limit) {
      throw ModelError("the quantized layers need opset {}, but --opset or the target allows at most {}", opset, limit);
    }
    passes::convert_to_opset(opset, context_);
    return true;
  }

  void require_opset_for(std::span<const Weight> weights, const Choices& choices) const {
    if (opset_of(weights, choices) <= model().opset()) return;
    throw ModelError("the choices need opset {}; use them with the `bits` and `calibrate` that they were made with",
                     opset_of(weights, choices));
  }

  void report(std::span<const WeightLabel> labels, const Choices& choices) {
    for (const auto& [label, choice] : std::views::zip(labels, choices.weights)) {
      if (choice.form != Form::Float) context_.count_changes();
      if (choice.spared.empty()) continue;
      context_.spare({label.name, label.layer, std::string(name_of(choice.form)), choice.spared});
      if (choice.spared == kNotFinite)
        context_.warn(fmt::format(R"(the weight "{}" stays in floats, since {})", label.name, kNotFinite));
    }
  }

  PassContext& context_;
  const Options& options_;
  Quantizer quantizer_;
};

Pass create_quantization(const Options& options) {
  const int64_t bits = options.get<int64_t>("bits");
  if (bits != 4 && bits != 8) throw UsageError("`bits` is {}, and must be 4 or 8", bits);
  if (const int64_t size = options.get<int64_t>("block_size"); !is_block_size(size)) {
    throw UsageError("`block_size` is {}, and must be 16, 32, 64, 128 or 256", size);
  }
  return [options](PassContext& context) { Quantization(context, options).run(); };
}

ModelFiles files_read_with(const Options& options) {
  if (const auto* saved = options.find<std::string>("choices")) {
    return [pattern = *saved](const runtime::ModelPlace& place) { return std::vector{place.locate(pattern)}; };
  }
  if (!is_calibrated(options)) return nullptr;
  return [patterns = sample_patterns(options)](const runtime::ModelPlace& place) {
    std::vector<std::filesystem::path> files;
    for (const runtime::DataSet& set : runtime::find_data(patterns, place.model, place.dir))
      files.append_range(set.files);
    return files;
  };
}

/// Verification also tries inputs that are nothing like the samples, or like any real ones.
LossLimits limits_with(const Options& options) {
  const double usual = options.get<int64_t>("bits") == 8 ? kLimitForEightBits : kLimitForFourBits;
  return {.max_error = is_calibrated(options) ? std::max(usual, kLimitOverBudget * budget_of(options)) : usual};
}

}  // namespace
}  // namespace onnxmill::quantization

namespace onnxmill::passes {

PassRecord quantize() {
  return {
      .summary = "Stores weights as integers of 8 or 4 bits, and with samples computes with integers too.",
      .details =
          "Covers MatMul, Gemm, Conv, ConvTranspose and embeddings, in float32 and float16, also in subgraphs. It "
          "writes standard operators, and raises the opset only as far as they need. Put it last. The page on "
          "quantization says which pipeline to choose.",
      .effects = {.precision = true, .opset = true},
      .options =
          {
              {"bits", OptionType::Integer, "8 or 4.", int64_t{8}},
              {"block_size", OptionType::Integer, "At 4 bits, how many weights share a scale: 16, 32, 64, 128 or 256.",
               int64_t{32}},
              {"min_elements", OptionType::Integer,
               "Weights with fewer elements stay in floats, and so do those with less than a 64th of this number in "
               "each channel.",
               int64_t{1024}},
              {"calibrate", OptionType::Flag,
               "Runs the model on the samples beside it, and uses the measurements to choose each layer's form.",
               false},
              {.name = "samples",
               .type = OptionType::Files,
               .summary = "Other samples: `.npz` files or folders, with `{dir}` and `{stem}`. Implies `calibrate`.",
               .default_value = TextList{},
               .is_per_model = true},
              {"max_error", OptionType::Number,
               "The relative error that any output may have on the samples; by default 0.1 at 8 bits and 0.2 at 4. "
               "Implies `calibrate`."},
              {.name = "max_runs",
               .type = OptionType::Integer,
               .summary = "How many quantized models may be run in order to meet `max_error`.",
               .default_value = int64_t{32},
               .minimum = quantization::kLeastRuns},
              {"include_nodes", OptionType::List,
               "Quantizes only the layers of these names, which may have `*` and `?`.", TextList{}},
              {"include_ops", OptionType::List,
               "Quantizes only the layers of these operators, and those of `include_nodes`.", TextList{}},
              {"exclude_nodes", OptionType::List, "Leaves the layers of these names in floats.", TextList{}},
              {"exclude_ops", OptionType::List, "Leaves the layers of these operators in floats.", TextList{}},
              {.name = "save_choices",
               .type = OptionType::File,
               .summary = "Writes what was chosen to this file, with `{dir}` and `{stem}`.",
               .is_per_model = true},
              {.name = "choices",
               .type = OptionType::File,
               .summary = "Takes the choices from such a file, and needs no samples.",
               .is_per_model = true},
          },
      .example = R"(g (int64[N] ids) => (float[N,4] y) <float[2,4] table = {1, -2, 0.5, 4, 0.1, 0.2, 0.3, 0.4}> {
  y = Gather(table, ids)
})",
      .example_options = "{min_elements: 0}",
      .create = quantization::create_quantization,
      .why_idle = "the model has no weights that can be quantized, or they are all spared; --report says why",
      .model_files = quantization::files_read_with,
      .limits = quantization::limits_with,
  };
}

}  // namespace onnxmill::passes
