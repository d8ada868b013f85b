// b = Gather(Shape(y), 0), where a = Gather(Shape(x), 0) is proven equal   ->   a
// Unsqueeze(Gather(Shape(y), 0)), where y has that dimension from x         ->   Gather(Shape(x), [0])
// Any other way to arrive at [a, 1, b], where a and b are at hand            ->   Concat(a, [1], b)
//
// Each distinct shape tensor is then computed once, from the earliest tensor that has its dimensions. That also frees
// inner values of the Shape nodes that would keep other patterns from fusing them away.
#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

bool is_symbolic(const Fact& fact) { return fact.contents && !std::ranges::all_of(*fact.contents, &Dim::is_number); }

/// The axes of `tensor` that have the wanted sizes, in a row where they can be; nothing if it lacks one.
std::optional<Ints> axes_with(const Dims& wanted, const Dims& shape) {
  const auto row = std::ranges::search(shape, wanted);
  Ints axes;
  for (const Dim dim : wanted) {
    const auto found = row.empty() ? std::ranges::find(shape, dim) : row.begin() + std::ssize(axes);
    if (found == shape.end()) return std::nullopt;
    axes.push_back(found - shape.begin());
  }
  return axes;
}

/// The tensor whose dimensions the node reads directly, or null.
const Value* measured_by(const Node& node) {
  if (node.is(Op::Shape)) return node.input(0);
  const Node* shape = node.is(Op::Gather) && is_constant(node.input(1)) ? producer(node.input(0), Op::Shape) : nullptr;
  return shape ? shape->input(0) : nullptr;
}

class Sharing {
 public:
  explicit Sharing(Rewriter& rewriter) : rewriter_(rewriter) {
    for (const Port& port : rewriter.model().graph().inputs()) note_dimensions(port.value);
  }

  bool reuse_equal(Node& node) {
    for (Value* output : node.outputs()) {
      if (output) note_dimensions(output);
    }
    Value* value = node.output();
    const Fact& fact = rewriter_.fact(value);
    if (!is_symbolic(fact) || !value->is_used()) return false;
    Value* earlier = find_equal(fact, node);
    if (!earlier) remember(value);
    if (!earlier || Rewriter::needs_identity(*value, *earlier)) return false;
    rewriter_.replace(value, earlier);
    return true;
  }

  Value* read_from_source(Node& node) {
    const Fact& fact = rewriter_.fact(node.output());
    if (!is_symbolic(fact) || fact.element != ElementType::Int64 || fact.rank() > 1 || !node.output()->is_used()) {
      return nullptr;
    }
    const Dims& wanted = *fact.contents;
    const auto source = sources_.find(*std::ranges::find_if_not(wanted, &Dim::is_number));
    if (source == sources_.end() || !is_available_at(*source->second, node)) return nullptr;
    Value* tensor = source->second;
    const auto& shape = rewriter_.fact(tensor).shape;
    const auto axes = shape && measured_by(node) != tensor ? axes_with(wanted, *shape) : std::nullopt;
    // Hoisting out of a subgraph could add work to a branch that is not taken; sinking into one would repeat it.
    if (!axes || &tensor->graph() != &node.graph()) return nullptr;

    const Fact whole{.element = ElementType::Int64, .shape = Dims{std::ssize(*shape)}, .contents = shape};
    Value* result = find_equal(whole, node);
    const bool is_whole = fact.rank() == 1 && wanted == *shape;
    // A new Shape and Gather pay only if they replace a longer chain.
    if (result && is_whole) return nullptr;
    if (!result && !is_whole && node.is(Op::Shape) && tensor->producer()) return nullptr;
    if (!result) result = remember(rewriter_.emit(Op::Shape, {tensor}));
    if (!is_whole) {
      const Tensor indices = fact.rank() == 0 ? Tensor::scalar(axes->front()) : Tensor::list(*axes);
      if (node.is(Op::Gather) && node.input(0) == result && is_constant(node.input(1))) return nullptr;
      result = remember(rewriter_.emit(Op::Gather, {result, rewriter_.constant(indices)}));
    }
    return result;
  }

  Value* assemble_from_known(Node& node) {
    const Fact& fact = rewriter_.fact(node.output());
    if (!is_symbolic(fact) || fact.element != ElementType::Int64 || fact.rank() != 1 || fact.contents->size() < 2) {
      return nullptr;
    }
    // Concat is already one step from its elements, and so is all that `read_from_source` emits, which would turn
    // the Concat back.
    const bool is_reading = node.is(Op::Shape) || (node.is(Op::Gather) && is_constant(node.input(1)));
    if (node.is(Op::Concat) || node.outputs().size() > 1 || is_reading) return nullptr;
    std::vector<Value*> pieces;
    for (const Dim dim : *fact.contents) {
      const Fact single{.element = ElementType::Int64, .shape = Dims{1}, .contents = Dims{dim}};
      pieces.push_back(dim.is_number() ? nullptr : find_equal(single, node));
      if (!dim.is_number() && !pieces.back()) return nullptr;
    }
    for (size_t index = 0; index < pieces.size(); ++index) {
      if (const auto number = (*fact.contents)[index].number())
        pieces[index] = rewriter_.constant(Tensor::list({*number}));
    }
    return remember(rewriter_.emit(Op::Concat, pieces, {{"axis", int64_t{0}}}));
  }

 private:
  void note_dimensions(Value* value) {
    const auto& shape = rewriter_.fact(value).shape;
    if (!shape) return;
    for (const Dim dim : *shape) {
      if (!dim.is_number()) sources_.try_emplace(dim, value);
    }
  }

  Value* remember(Value* value) {
    const auto& contents = rewriter_.fact(value).contents;
    if (contents) {
      std::vector<Value*>& known = by_contents_[*contents];
      if (!std::ranges::contains(known, value)) known.push_back(value);
      // Those of subgraphs that the walk has left are out of scope for good.
      if (known.size() > kMaxCandidates) known.erase(known.begin() + (kMaxCandidates / 2));
    }
    return value;
  }

  Value* find_equal(const Fact& fact, const Node& node) {
    for (Value* candidate : by_contents_[*fact.contents]) {
      if (!is_available_at(*candidate, node)) continue;
      const Fact& known = rewriter_.fact(candidate);
      if (known.element == fact.element && known.shape == fact.shape && known.contents == fact.contents)
        return candidate;
    }
    return nullptr;
  }

  static constexpr size_t kMaxCandidates = 32;

  Rewriter& rewriter_;
  boost::unordered_flat_map<Dim, Value*> sources_;  ///< The earliest tensor that has each dimension.
  boost::unordered_flat_map<Dims, std::vector<Value*>> by_contents_;
};

void share_all(PassContext& context) {
  Sharing sharing(context.rewriter());
  context.apply({{
      {"reuse_equal_shape", {}, [&](Node& node, Rewriter& /*rewriter*/) { return sharing.reuse_equal(node); }},
      {"read_dimension_at_source",
       {},
       [&](Node& node, Rewriter& /*rewriter*/) { return sharing.read_from_source(node); }},
      {"assemble_shape", {}, [&](Node& node, Rewriter& /*rewriter*/) { return sharing.assemble_from_known(node); }},
  }});
}

}  // namespace

PassRecord share_dimensions() {
  return {
      .summary = "Computes each distinct dimension and shape once.",
      .details =
          "Exporters compute the same shapes again in every layer. Shape tensors that are proven equal become one, and "
          "a dimension is read from the earliest tensor that has it. Two unnamed axes are never taken to be equal.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21]>
example (float[batch,8] x) => (float[batch,8] y) {
  shape = Shape(x)
  ones = ConstantOfShape <value = float[1] {1}> (shape)
  active = Relu(x)
  again = Shape(active)
  twos = ConstantOfShape <value = float[1] {2}> (again)
  y = Sum(active, ones, twos)
})",
      .create = [](const Options& /*options*/) { return share_all; },
  };
}

}  // namespace onnxmill::passes
