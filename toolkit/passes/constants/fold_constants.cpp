// y = Op(constants...)   ->   the constant y
// y = Shape(x), Size(x)  ->   the constant y, if the dimensions are known
//
// Declines for what is random or has no kernel, for DequantizeLinear, and where storing the result would make the
// model larger than the growth rule allows.
#include <algorithm>
#include <optional>
#include <vector>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/walk.h"
#include "passes/constants/growth.h"
#include "passes/pass.h"
#include "passes/shapes/known_contents.h"
#include "rewrite/match.h"
#include "schema/signature.h"

namespace onnxmill::passes {
namespace {

/// A shape or a scalar of this size takes no more room in a file than the node that gave it.
constexpr uint64_t kNodeBytes = 64;
/// A weight with more readers than this is taken to stay in use.
constexpr size_t kMaxJointFolds = 64;
/// The effort that all folds of a model may take together is a multiple of what one fold may take (`max_work`, counted
/// as at least `kMinWorkPerFold`), plus a share for each byte of the model's weights.
constexpr double kFullFoldsPerModel = 4;
constexpr uint64_t kMinWorkPerFold = uint64_t{1} << 24;
constexpr double kEffortPerWeightByte = 256;
/// The steps and the bytes of a fold that is tried even after that.
constexpr uint64_t kTrivialEffort = uint64_t{1} << 14;

struct Settings {
  std::optional<int64_t> skip_const_by_size;
  GrowthRule growth;
  bool grow_weights;
  bool dequantize;
  uint64_t max_work;
};

/// A node with the contents of those of its used outputs that can be computed.
struct Fold {
  Node* node;
  eval::Results results;
  uint64_t bytes = 0;
  bool whole = true;  ///< Whether the node goes.
};

/// Sequences and optionals are never constants, but the evaluator follows them back to the tensors that they hold.
bool may_be_known(const Value* value) {
  if (!value || is_constant(value)) return true;
  const schema::Signature* signature = value->producer() ? schema::signature(*value->producer()) : nullptr;
  const schema::Parameter* output = signature ? signature->output(value->output_index()) : nullptr;
  return output && (output->allows_sequences || output->allows_optionals);
}

/// The constants that the nodes read, each once.
std::vector<const Value*> constant_operands(std::span<const Fold> folds) {
  std::vector<const Value*> operands;
  for (const Fold& fold : folds) {
    operands.append_range(fold.node->inputs());
    operands.append_range(captured_values(*fold.node));
  }
  std::erase_if(operands, [](const Value* value) { return !is_constant(value); });
  std::ranges::sort(operands, {}, &Value::id);
  operands.erase(std::ranges::unique(operands).begin(), operands.end());
  return operands;
}

uint64_t size_of(const Value* constant) { return constant_of(constant).transform(&Tensor::byte_size).value_or(0); }

/// The bytes that the folds would add to the model, less those that they would free.
int64_t growth_of(std::span<const Fold> folds) {
  const auto goes = [&](const Use& use) {
    return std::ranges::any_of(folds, [&](const Fold& fold) { return fold.node == use.node && fold.whole; });
  };
  uint64_t added = 0;
  uint64_t freed = 0;
  for (const Fold& fold : folds) added += fold.bytes;
  for (const Value* operand : constant_operands(folds)) {
    if (!operand->is_graph_output() && !operand->kept && std::ranges::all_of(operand->uses(), goes)) {
      freed += size_of(operand);
    }
  }
  return static_cast<int64_t>(added) - static_cast<int64_t>(freed);
}

/// A recipe is computed anew for each reader that is folded, so one with many is computed now.
Tensor shared_by(const Value& value, const Tensor& tensor) {
  const bool is_popular = tensor.is_recipe() && value.uses().size() > kMaxJointFolds;
  return is_popular && tensor.byte_size() <= eval::Limits().max_bytes ? tensor.loaded() : tensor;
}

class Folder {
 public:
  Folder(const Settings& settings, PassContext& context) : settings_(settings), context_(context) {}

  bool fold(Node& node, Rewriter& rewriter) const {
    const std::optional<Fold> fold = evaluate(node);
    if (!fold) return false;
    const std::vector<Fold> folds = affordable(*fold);
    for (const Fold& each : folds) {
      rewriter.insert_before(*each.node);
      for (size_t index = 0; index < each.results.size(); ++index) {
        Value* output = each.node->output(index);
        if (const auto& tensor = each.results[index])
          rewriter.replace(output, rewriter.constant(shared_by(*output, *tensor)));
      }
    }
    return !folds.empty() || rewriter.decline("the result would make the model noticeably larger");
  }

 private:
  std::optional<Fold> evaluate(Node& node) const {
    if (node.is(Op::Constant) || node.is(Op::Unknown) || !std::ranges::all_of(node.inputs(), may_be_known)) return {};
    if (must_stay(node)) return context_.rewriter().decline("it holds a DequantizeLinear, or a node that is kept");
    const auto constants = [](const Value& value) { return constant_of(&value); };
    auto results = eval::evaluate(node, constants, next_limits());
    if (!results) return context_.rewriter().decline("the evaluator refuses it: {}", results.error().reason);

    Fold fold{&node, std::move(*results)};
    for (size_t index = 0; index < fold.results.size(); ++index) {
      std::optional<Tensor>& result = fold.results[index];
      const bool used = node.output(index) && node.output(index)->is_used();
      if (result && (!used || is_skipped(node, *result))) result.reset();
      if (result) fold.bytes += result->byte_size();
      fold.whole &= result || !used;
    }
    const bool any = std::ranges::any_of(fold.results, &std::optional<Tensor>::has_value);
    return any ? std::optional(std::move(fold)) : std::nullopt;
  }

  /// What all attempts to fold have cost in this stage, as `eval::Limits::effort` counts it.
  struct Effort {
    double spent = 0;
  };

  eval::Limits next_limits() const {
    double& spent = context_.state<Effort>().spent;
    eval::Limits limits{.max_work = settings_.max_work, .stop = context_.stop(), .effort = &spent};
    const double allowance = (kFullFoldsPerModel * static_cast<double>(std::max(settings_.max_work, kMinWorkPerFold))) +
                             (kEffortPerWeightByte * static_cast<double>(context_.initial_weight_bytes()));
    if (spent <= allowance) return limits;
    context_.warn("folding has done all the work that one model is allowed, so costly folds are left; raise max_work");
    limits.max_work = std::min(limits.max_work, kTrivialEffort);
    limits.max_bytes = kTrivialEffort;
    return limits;
  }

  bool must_stay(const Node& node) const {
    if (is_protected(node) || (node.is(Op::DequantizeLinear) && !settings_.dequantize)) return true;
    return std::ranges::any_of(node.subgraphs(), [&](const Graph* graph) {
      return std::ranges::any_of(*graph, [&](const Node& inner) { return must_stay(inner); });
    });
  }

  bool is_skipped(const Node& node, const Tensor& result) const {
    const auto& limit = settings_.skip_const_by_size;
    if (!limit || result.rank() == 0 || result.count() <= *limit) return false;
    context_.warn(fmt::format("the {} was not folded: its {} elements exceed skip_const_by_size ({})", describe(node),
                              result.count(), *limit));
    return true;
  }

  /// The folds to make now: this one, none, or this one with others that free its operand.
  std::vector<Fold> affordable(const Fold& fold) const {
    Growth& grown = context_.state<Growth>();
    const bool is_tiny = fold.bytes <= std::min(settings_.growth.small_result_size, kNodeBytes);
    if (is_tiny && grown.by_small_results == 0) return {fold};  // Most folds, with nothing to count.
    const int64_t growth = growth_of({&fold, 1});
    if (growth < 0) grown.refund(-growth);
    if (growth <= 0 || is_tiny) return {fold};

    const uint64_t small = settings_.growth.small_result_size;
    const auto is_small = [&](const std::optional<Tensor>& result) { return !result || result->byte_size() <= small; };
    const std::vector<const Value*> operands = constant_operands({&fold, 1});
    const Value* largest = operands.empty() ? nullptr : std::ranges::max(operands, {}, size_of);
    const uint64_t largest_size = largest ? size_of(largest) : 0;
    if (std::ranges::all_of(fold.results, is_small)) {
      const bool is_asked_for =
          fold.node->is(Op::DequantizeLinear) || (settings_.grow_weights && largest_size > kNodeBytes);
      if (is_asked_for || settings_.growth.charge_small(growth, context_)) return {fold};
    }
    std::vector<Fold> together =
        largest_size > std::min(small, kNodeBytes) ? all_readers(*largest) : std::vector<Fold>();
    if (!together.empty() && growth_of(together) <= 0) return together;
    const bool fits = largest_size > small ? settings_.grow_weights : settings_.growth.charge(growth, context_);
    return fits ? std::vector{fold} : std::vector<Fold>();
  }

  /// Empty unless every reader of the weight can be folded, as when three Slices take a packed weight apart.
  std::vector<Fold> all_readers(const Value& weight) const {
    std::vector<Fold> folds;
    if (weight.uses().size() < 2 || weight.uses().size() > kMaxJointFolds) return folds;
    for (const Use& use : weight.uses()) {
      if (std::ranges::contains(folds, use.node, &Fold::node)) continue;
      std::optional<Fold> fold = evaluate(*use.node);
      if (!fold) return {};
      folds.push_back(std::move(*fold));
    }
    return folds;
  }

  const Settings& settings_;
  PassContext& context_;
};

void warn_of_overridable_weights(PassContext& context) {
  const auto blocks_folding = [](const Port& port) { return port.value->initializer() && !port.value->uses().empty(); };
  if (std::ranges::any_of(context.model().graph().inputs(), blocks_folding)) {
    context.warn(
        "some weights are also inputs, which a caller may override, so nothing that reads them is folded; if none "
        "does, put the pass freeze_initializers first");
  }
}

/// Other passes merge equal results and drop unused ones, which then no longer count.
void recount_growth(PassContext& context) {
  uint64_t& counted = context.state<Growth>().by_small_results;
  if (counted == 0) return;
  const uint64_t now = weight_bytes(context.model());
  counted = std::min(counted, now - std::min(now, context.initial_weight_bytes()));
}

Pass create(const Options& options) {
  const auto* limit = options.find<int64_t>("skip_const_by_size");
  GrowthRule growth{.small_result_size = static_cast<uint64_t>(options.get<int64_t>("small_result_size")),
                    .max_growth = options.get<double>("max_growth")};
  if (const auto* total = options.find<int64_t>("small_growth")) growth.small_growth = *total;
  const Settings settings{
      .skip_const_by_size = limit ? std::optional(*limit) : std::nullopt,
      .growth = growth,
      .grow_weights = options.get<bool>("grow_weights"),
      .dequantize = options.get<bool>("dequantize"),
      .max_work = static_cast<uint64_t>(options.get<int64_t>("max_work")),
  };
  return [settings](PassContext& context) {
    warn_of_overridable_weights(context);
    recount_growth(context);
    const Folder folder(settings, context);
    context.apply({{
        {"fold_known_shape", {Op::Shape, Op::Size}, fold_known_contents, 1},
        {"fold_node", {}, std::bind_front(&Folder::fold, folder), 1},
    }});
  };
}

}  // namespace

PassRecord fold_constants() {
  const GrowthRule growth;
  return {
      .summary = "Replaces outputs that can be computed ahead of time by constants.",
      .details =
          "Shape and Size fold whenever the dimensions are known. Random nodes are not folded, nor are nodes that read "
          "an initializer which the caller may override. A result larger than a shape is stored only if it frees as "
          "many bytes as it adds, or fits in `small_growth` or `max_growth`.",
      .options =
          {
              {"skip_const_by_size", OptionType::Integer,
               "Leaves results of more elements than this alone, with a warning. Scalars, Shape and Size always fold."},
              {"small_result_size", OptionType::Size, "Results of up to this size count against `small_growth`.",
               static_cast<int64_t>(growth.small_result_size)},
              {"small_growth", OptionType::Size,
               "The total that small results may add to a model; by default eight times `small_result_size`."},
              {"max_growth", OptionType::Number,
               "The total that other generated tensors may add, as a share of the model's weights.", growth.max_growth},
              {"grow_weights", OptionType::Flag,
               "Also folds nodes that give a weight a wider type, or that copy a weight which stays in use.", false},
              {"dequantize", OptionType::Flag, "Also folds DequantizeLinear. Large weights need `grow_weights` too.",
               false},
              {"max_work", OptionType::Integer, "The most steps, such as multiply-adds, that one fold may take.",
               static_cast<int64_t>(eval::Limits().max_work)},
          },
      .example = R"(<ir_version: 10, opset_import: ["" : 21]>
example (float[1,2] x) => (float[1,3] y) <float[3,2] weight = {1, 2, 3, 4, 5, 6}> {
  transposed = Transpose(weight)
  y = MatMul(x, transposed)
})",
      .create = create,
  };
}

}  // namespace onnxmill::passes
