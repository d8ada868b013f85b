#include "rules/trial_models.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "ir/clone.h"
#include "ir/numbers.h"
#include "rewrite/builder.h"
#include "rules/evaluation.h"
#include "rules/soundness.h"
#include "schema/signature.h"
#include "target/target_file.h"

namespace onnxmill::rules {
namespace {

constexpr int64_t kMaxDrawnRank = 6;
constexpr int64_t kMaxDrawnElements = int64_t{1} << 20;

/// Values of an attribute besides its default, which the schemas list only in prose.
std::vector<std::string> other_words(Op op, std::string_view attribute) {
  if (attribute == "approximate") return {"tanh"};
  if (attribute == "auto_pad") return {"NOTSET", "SAME_UPPER", "VALID"};
  if (attribute == "coordinate_transformation_mode") return {"asymmetric", "align_corners"};
  if (attribute == "nearest_mode") return {"floor", "ceil"};
  if (attribute == "reduction") return {"add", "mul"};
  if (attribute == "direction")
    return op == Op::BitShift ? std::vector<std::string>{"LEFT", "RIGHT"} : std::vector<std::string>{"reverse"};
  if (attribute != "mode") return {};
  if (op == Op::Pad) return {"reflect", "edge"};
  return {op == Op::DepthToSpace ? "CRD" : "linear"};
}

/// What the conditions of a rule mention, and so what is likely to meet them.
struct Clues {
  std::vector<double> numbers;
  std::vector<ElementType> types;
  std::vector<std::string> texts;
  std::vector<const Value*> constants;
  std::vector<const Value*> single_numbers;

  explicit Clues(const Rule& rule) {
    const auto note = [&](const Expression& part) {
      using enum Expression::Kind;
      if (const auto number = part.constant.number()) numbers.push_back(*number);
      if (const auto* type = part.constant.get<ElementType>()) types.push_back(*type);
      if (const auto* text = part.constant.get<std::string>())
        find_type(*text) ? types.push_back(*find_type(*text)) : texts.push_back(*text);
      if (part.kind == IsConstant || part.kind == Value || part.kind == Values) constants.push_back(part.subject);
      if (part.kind == Value) single_numbers.push_back(part.subject);
    };
    for (const Condition& condition : rule.conditions) for_each_part(condition.expression, note);
    for (const auto& [name, expression] : rule.computed) for_each_part(expression, note);
  }
};

/// What the nodes of the match want of an input.
struct Role {
  uint64_t types = UINT64_MAX;
  bool is_per_channel = false;  ///< A bias, or a parameter of a normalization.
  bool is_scalar = false;
  bool may_be_grouped = false;  ///< The weight of a convolution whose `group` is open.

  explicit Role(const Value& input) {
    for (const auto [node, slot] : input.uses()) {
      const schema::Signature* signature = schema::signature(*node);
      if (!signature) continue;
      types &= signature->input(slot)->tensor_types;
      is_per_channel |= has(*node, Trait::Normalizes) ? slot >= 1 : has(*node, Trait::SumsProducts) && slot >= 2;
      may_be_grouped |= slot == 1 && node->is(Op::Conv) && node->attribute("group");
      is_scalar |= slot >= 1 && (node->is(Op::Clip) || node->is(Op::QuantizeLinear) || node->is(Op::DequantizeLinear));
    }
  }

  bool allows(ElementType type) const { return ((types >> std::to_underlying(type)) & 1U) != 0; }
  /// Such as axes, a shape or positions.
  bool is_index() const { return allows(ElementType::Int64) && !allows(ElementType::Float32); }
};

class Draw {
 public:
  Draw(const Rule& rule, const Example& example, uint64_t seed)
      : rule_(rule), example_(example), clues_(rule), random_(seed) {
    using enum ElementType;
    // A rule that is right for real numbers may be wrong for whole ones.
    element_ = clues_.types.empty() || one_in(3) ? (one_in(5) ? Int32 : Float32) : pick(clues_.types);
    const double hinted = hinted_number().value_or(-1);
    rank_ = hinted >= 0 && hinted <= kMaxDrawnRank ? static_cast<int64_t>(hinted) : pick<int64_t>({1, 2, 2, 3, 4, 4});
    for (const Port& port : rule.match.graph().inputs() | std::views::reverse) {
      const Type& declared = port.declaration.type;
      const auto given = example.inputs.find(port.value->name);
      const ElementType type = given != example.inputs.end() ? given->second.element : declared.element;
      if (type != Undefined && !Role(*port.value).is_index() && type != Bool) element_ = type;
    }
    // With all sizes alike, any operands fit each other. With unlike ones, more mistakes show.
    if (one_in(2)) common_size_ = drawn_size(/*least=*/2);
  }

  TrialModel make() && {
    model_->ir_version = 10;
    model_->opset_imports = rule_.match.text.model->opset_imports;
    model_->graph().name = "trial";
    try {
      for (const Port& port : rule_.match.graph().inputs()) cloner_.map(port.value, draw_input(*port.value));
      for (const Node* node : rule_.match.nodes) copy(*node);
      for (const Port& port : rule_.match.graph().outputs()) add_output(*port.value);
    } catch (const ModelError& error) {
      return {nullptr, error.what()};
    }
    return {std::move(model_), fmt::to_string(fmt::join(labels_, ", "))};
  }

 private:
  // The distributions of <random> differ between libraries.
  size_t below(size_t count) { return random_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  double fraction() { return std::ldexp(static_cast<double>(random_() >> 11U), -53); }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  /// One of the clues, or a neighbour, which meets a strict inequality.
  std::optional<double> hinted_number() {
    if (clues_.numbers.empty() || one_in(2)) return std::nullopt;
    const double number = pick(clues_.numbers);
    return pick<double>({number, number, number, number * 2, number / 2, number + 1, number - 1});
  }

  int64_t drawn_size(int64_t least) {
    const double hinted = hinted_number().value_or(0);
    if (hinted >= static_cast<double>(least) && hinted <= kMaxDrawnElements) return static_cast<int64_t>(hinted);
    return least + static_cast<int64_t>(below(6 - least));
  }

  int64_t size() { return common_size_ ? *common_size_ : drawn_size(1); }

  ElementType draw_type(const Role& role) const {
    using enum ElementType;
    for (const ElementType type : {role.is_index() ? Int64 : element_, Float32, Int64, Bool, UInt8, Int8, Int32}) {
      if (role.allows(type)) return type;
    }
    throw ModelError("no type suits all the readers of an input");
  }

  Ints draw_dims(const Value& input, const Role& role) {
    Ints dims;
    if (const Type* declared = declared_type(input); declared && declared->shape) {
      for (const Extent& extent : *declared->shape) {
        if (extent.name() && !named_sizes_.contains(*extent.name())) named_sizes_[*extent.name()] = size();
        dims.push_back(extent.number() ? *extent.number() : extent.name() ? named_sizes_[*extent.name()] : size());
      }
      return dims;
    }
    if (role.is_scalar || std::ranges::contains(clues_.single_numbers, &input))
      return role.is_index() && one_in(2) ? Ints{1} : dims;
    if (role.is_index()) return {pick<int64_t>({1, 1, rank_, 2 * rank_})};
    if (role.is_per_channel) return {size()};
    if (role.may_be_grouped && last_dims_.size() > 2 && one_in(2)) {
      dims.assign(last_dims_.size(), 1);
      dims[0] = last_dims_[1];
      return dims;
    }
    // Repeating the shape before suits an elementwise operator.
    if (!last_dims_.empty() && one_in(2)) return last_dims_;
    dims.resize(last_dims_.empty() || !one_in(3) ? rank_ : below(5));
    std::ranges::generate(dims, [&] { return size(); });
    return last_dims_ = dims;
  }

  Tensor draw_contents(const ExampleInput& input, const Role& role) {
    std::vector<double> numbers(*element_count(input.dims));
    const bool has_ties = one_in(3);
    for (double& number : numbers) {
      const double sign =
          role.is_per_channel || role.is_scalar || !number_format(input.element)->has_negatives || one_in(2) ? 1 : -1;
      if (const auto hinted = numbers.size() == 1 ? hinted_number() : std::nullopt) {
        number = *hinted;
      } else if (role.is_index()) {
        number = pick<double>({-1, 0, 0, 1, 1, 2, static_cast<double>(size())});
      } else if (!is_floating(input.element)) {
        number = static_cast<double>(input.element == ElementType::Bool ? below(2) : 1 + below(7)) * sign;
      } else {
        number = (has_ties ? 0.5 * static_cast<double>(1 + below(7)) : 0.25 + fraction()) * sign;
      }
    }
    return tensor_of_doubles(input.element, input.dims, numbers);
  }

  Value* draw_input(const Value& wanted) {
    const Role role(wanted);
    const auto given = example_.inputs.find(wanted.name);
    const bool is_given = given != example_.inputs.end();
    if (!is_given && std::ranges::contains(rule_.optional, &wanted) && (!example_.inputs.empty() || one_in(2)))
      return nullptr;
    const Type* declared = declared_type(wanted);
    ExampleInput input = is_given
                             ? given->second
                             : ExampleInput{declared ? declared->element : draw_type(role), draw_dims(wanted, role)};
    const auto count = element_count(input.dims);
    if (!count || (!is_given && *count > kMaxDrawnElements) || input.element == ElementType::Undefined)
      throw ModelError("{} would be too large, or is no tensor", wanted.name);
    const bool is_constant =
        std::ranges::contains(clues_.constants, &wanted) ||
        (!is_given && (role.is_index() || role.is_per_channel || role.is_scalar ||
                       one_in(wanted.input_position() > 0 || !is_floating(input.element) ? 3 : 5)));
    if (is_constant && !input.contents && number_format(input.element)) input.contents = draw_contents(input, role);

    const Type type = Type::tensor(input.element, input.dims);
    const bool shows_numbers = input.contents && *count <= 4 && number_format(input.element);
    labels_.push_back(
        fmt::format("{} {}{}", to_string(type), wanted.name,
                    shows_numbers ? fmt::format(" = {{{:.4g}}}", fmt::join(*to_doubles(*input.contents), ", ")) : ""));
    Graph& graph = model_->graph();
    return input.contents ? graph.add_initializer(wanted.name, *input.contents) : graph.add_input(wanted.name, {type});
  }

  Answer draw_attribute(const Node& node, const std::string& name, const schema::AttributeSpec* spec) {
    if (name == "group" && node.is(Op::Conv)) {
      const auto channels = rewriter_.fact(node.input(0)).dim(1);
      const auto each = rewriter_.fact(node.input(1)).dim(1);
      return {channels && each ? divide_exactly(*channels, *each).value_or(1) : Dim(1)};
    }
    const AttributeType type = spec ? spec->type : AttributeType::Int;
    if (spec && !spec->required && one_in(type == AttributeType::Int && name != "axis" ? 2 : 4)) return {};
    const auto whole = [](double number) { return Answer{Dim(static_cast<int64_t>(std::clamp(number, -1e9, 1e9)))}; };
    // Runtimes disagree about a flag that is neither 0 nor 1.
    const bool is_flag = spec && !spec->required && name != "axis" && name != "start" && name != "end";
    if (type == AttributeType::Int && is_flag) return whole(pick<double>({0, 1}));
    if (type == AttributeType::Int) return whole(hinted_number().value_or(pick<double>({-1, 0, 0, 1, 1, 2})));
    if (type == AttributeType::Float) return {Answer::Real{hinted_number().value_or(pick<double>({0.125, 0.5, 1.5}))}};
    if (type == AttributeType::String && !clues_.texts.empty() && one_in(2)) return {pick(clues_.texts)};
    if (type == AttributeType::String)
      return other_words(node.op(), name).empty() ? Answer() : Answer{pick(other_words(node.op(), name))};
    if (type != AttributeType::Ints) return {};
    Ints items = counting(rank_);
    for (size_t index = items.size(); index > 1; --index) std::swap(items[index - 1], items[below(index)]);
    if (name == "axes" && !items.empty()) items.resize(1 + below(items.size()));
    if (name != "axes" && name != "perm") {
      const int64_t spatial = std::max<int64_t>(rank_ - 2, 1);
      if (name == "kernel_shape" && !spec->required) return {};
      items.assign(name == "pads" ? 2 * spatial : spatial, pick<int64_t>({1, 1, 2}));
    }
    return answer_of(items);
  }

  void copy(const Node& node) {
    for (Value* input : node.inputs()) {
      const Literal* literal = rule_.match.literal(input);
      if (!literal || cloner_.mapped(input) != input) continue;
      const bool adapts = literal->tensor().type() == ElementType::Float32 && Role(*input).allows(element_);
      const auto tensor = adapts ? literal->as(element_) : literal->tensor();
      if (!tensor) throw ModelError("the type cannot hold a constant");
      cloner_.map(input, model_->graph().add_initializer(input->name, *tensor));
    }
    Node& made = cloner_.clone(node, model_->graph());
    made.trim();
    const schema::Signature* signature = schema::signature(node);
    for (const Attribute& attribute : node.attributes()) {
      if (!attribute.is_reference()) continue;
      const schema::AttributeSpec* spec = signature ? signature->attribute(attribute.name) : nullptr;
      const auto [answer, is_new] = attributes_.try_emplace(attribute.reference);
      if (is_new) answer->second = draw_attribute(made, attribute.name, spec);
      const auto value = attribute_from(answer->second, spec ? spec->type : AttributeType::Undefined);
      value ? made.set_attribute({attribute.name, *value}) : made.remove_attribute(attribute.name);
      if (value) labels_.push_back(fmt::format("{} = {}", attribute.name, to_string(answer->second)));
    }
    for (Value* output : made.outputs()) {
      if (output) output->hint.reset();
    }
    if (signature) schema::require_signature(made, made.opset());
    require_sound(made, rewriter_);
  }

  void add_output(Value& wanted) {
    Value* value = cloner_.mapped(&wanted);
    Type type = to_type(rewriter_.fact(value));
    if (type.kind == Type::Kind::Unknown)
      type = Type::tensor(declared_type(wanted) ? declared_type(wanted)->element : element_);
    type.shape.reset();
    model_->graph().add_output(value, {std::move(type)});
  }

  const Rule& rule_;
  const Example& example_;
  Clues clues_;
  std::mt19937_64 random_;
  ElementType element_;
  int64_t rank_;
  std::optional<int64_t> common_size_;
  Ints last_dims_;
  std::map<std::string, int64_t> named_sizes_;
  std::map<std::string, Answer> attributes_ = example_.attributes;
  std::vector<std::string> labels_;
  std::unique_ptr<Model> model_ = std::make_unique<Model>();
  Rewriter rewriter_{*model_};
  Cloner cloner_;
};

}  // namespace

TrialModel draw_trial_model(const Rule& rule, const Example& example, uint64_t seed) {
  return Draw(rule, example, seed).make();
}

}  // namespace onnxmill::rules
