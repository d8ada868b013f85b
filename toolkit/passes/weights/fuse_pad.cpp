// Before: Conv(Pad(x, pads))
// After:  Conv<pads>(x)
//
// Likewise for AveragePool and LpPool, and for MaxPool if the Pad fills with minus infinity: its own padding never
// wins.
//
// Declines other modes and values, pads that crop or touch the batch or channels, SAME auto_pad, and pools that round
// up, dilate, give indices, or leave their own padding out of an average.

#include <algorithm>
#include <limits>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int64_t kMaxPad = std::numeric_limits<int32_t>::max();

bool all_are(const Ints& numbers, int64_t wanted) { return std::ranges::count(numbers, wanted) == std::ssize(numbers); }

bool all_in_range(const Ints& numbers) {
  return std::ranges::all_of(numbers, [](int64_t number) { return number >= 0 && number <= kMaxPad; });
}

std::optional<double> fill_of(const Node& pad) {
  if (schema::string_attribute(pad, "mode") != "constant") return std::nullopt;
  if (pad.opset() < 11) return schema::float_attribute(pad, "value");
  return pad.input(2) ? single_number(pad.input(2)) : 0;
}

/// What a Pad adds to the last `spatial` axes, starts and then ends; empty if it does anything else.
std::optional<Ints> spatial_pads(const Node& pad, int64_t spatial) {
  const auto pads = ints_operand(pad, "pads");
  auto axes = pad.input(3) ? constant_ints(pad.input(3)) : Ints(std::from_range, std::views::iota(0, spatial + 2));
  if (axes) axes = normalize_axes(*axes, spatial + 2);
  if (!pads || !axes || pads->size() != 2 * axes->size() || !all_in_range(*pads)) return std::nullopt;
  Ints result(2 * spatial);
  for (size_t index = 0; index < axes->size(); ++index) {
    const int64_t axis = (*axes)[index] - 2;
    const int64_t start = (*pads)[index];
    const int64_t end = (*pads)[index + axes->size()];
    if (axis >= 0) {
      result[axis] = start;
      result[axis + spatial] = end;
    } else if (start != 0 || end != 0) {
      return std::nullopt;
    }
  }
  return result;
}

std::optional<Ints> kernel_of(const Node& node, Rewriter& rewriter) {
  if (auto kernel = schema::attribute<Ints>(node, "kernel_shape")) return kernel;
  const auto weight = rewriter.fact(node.input(1)).static_shape();
  return weight && weight->size() > 2 ? std::optional(Ints(weight->begin() + 2, weight->end())) : std::nullopt;
}

bool pool_takes_padding(const Node& pool, const Ints& own_pads, const Ints& dilations) {
  if (schema::int_attribute(pool, "ceil_mode") != 0 || !all_are(dilations, 1) || pool.output(1)) return false;
  return !pool.is(Op::AveragePool) || schema::int_attribute(pool, "count_include_pad") != 0 || all_are(own_pads, 0);
}

bool fuse(Node& node, Rewriter& rewriter) {
  const Node* pad = producer(node.input(0), Op::Pad);
  if (!pad) return false;
  if (reads_dequantized(*pad) || reads_dequantized(node)) return rewriter.decline(kQuantizedGroup);
  if (fill_of(*pad) != (node.is(Op::MaxPool) ? -std::numeric_limits<double>::infinity() : 0))
    return rewriter.decline("the Pad fills with something else than the node would");
  const std::string_view auto_pad = schema::string_attribute(node, "auto_pad");
  const auto kernel = kernel_of(node, rewriter);
  if (!kernel || !all_in_range(*kernel) || (auto_pad != "NOTSET" && auto_pad != "VALID"))
    return rewriter.decline("the kernel is unknown, or the node works out its own padding");

  const size_t spatial = kernel->size();
  auto pads = spatial_pads(*pad, std::ssize(*kernel));
  const Ints own = schema::attribute<Ints>(node, "pads").value_or(Ints(2 * spatial));
  const Ints dilations = schema::attribute<Ints>(node, "dilations").value_or(Ints(spatial, 1));
  if (!pads || own.size() != pads->size() || dilations.size() != spatial)
    return rewriter.decline("the Pad crops, touches the batch or the channels, or is not constant");
  if (!all_in_range(own) || !all_in_range(dilations) || (auto_pad == "VALID" && !all_are(own, 0)))
    return rewriter.decline("the node's own padding is not valid");
  if (!node.is(Op::Conv) && !pool_takes_padding(node, own, dilations))
    return rewriter.decline("the pool rounds up, dilates, gives indices or leaves its padding out");

  for (size_t axis = 0; axis < spatial; ++axis) {
    const int64_t start = (*pads)[axis] += own[axis];
    const int64_t end = (*pads)[axis + spatial] += own[axis + spatial];
    const int64_t window = (((*kernel)[axis] - 1) * dilations[axis]) + 1;
    if (!rewriter.target().has(Quirk::WindowsNeedData)) continue;
    if (!node.is(Op::Conv) && std::max(start, end) >= window)
      return rewriter.decline("a window could lie wholly in the padding");
    const Dim size = rewriter.fact(pad->input(0)).dim(static_cast<int64_t>(axis) + 2).value_or(0);
    if ((!node.is(Op::Conv) || start + end >= window) && !proven_positive(size))
      return rewriter.decline("the axis may be empty");
  }
  if (auto_pad == "VALID") rewriter.remove_attribute(node, "auto_pad");
  if (node.is(Op::AveragePool)) rewriter.set_attribute(node, {"count_include_pad", int64_t{1}});
  rewriter.set_attribute(node, {"pads", std::move(*pads)});
  rewriter.set_input(node, 0, pad->input(0));
  return true;
}

}  // namespace

PassRecord fuse_pad() {
  return {
      .summary = "Moves a Pad into the padding of the convolution or pool after it.",
      .details =
          "Conv, AveragePool and LpPool take a Pad with zeros; MaxPool takes one with minus infinity. Pads that crop, "
          "or that touch the batch or the channels, stay, as do those before a node with SAME padding or `ceil_mode`.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,1,8] x) => (float[N,1,8] y) <int64[6] pads = {0, 0, 2, 0, 0, 0}, float[1,1,3] w = {1, 2, 3}> {
          padded = Pad(x, pads)
          y = Conv(padded, w)
        })",
      .create = from_patterns({{"pad_into_window", {Op::Conv, Op::AveragePool, Op::LpPool, Op::MaxPool}, fuse}}),
  };
}

}  // namespace onnxmill::passes
