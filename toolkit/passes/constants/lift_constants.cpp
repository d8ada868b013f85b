// y = Constant<value = t>()   ->   the initializer y = t
//
// Declines in function bodies, which cannot hold initializers, and for a sparse value that is malformed or whose dense
// form the growth rule forbids. A sparse initializer would not do instead: it has another type.
#include <algorithm>
#include <cstring>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "passes/constants/growth.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

/// Where each stored element lies in the dense tensor; nothing if the indices do not fit it.
std::optional<Ints> dense_offsets(const SparseTensor& sparse) {
  const auto indices = to_ints(sparse.indices);
  const int64_t count = sparse.values.count();
  const bool flat = sparse.indices.dims() == Ints{count};
  if (!indices || (!flat && sparse.indices.dims() != Ints{count, std::ssize(sparse.dims)})) return std::nullopt;
  const Ints extents = flat ? Ints{element_count(sparse.dims).value_or(0)} : sparse.dims;
  Ints offsets(count);
  auto index = indices->begin();
  for (int64_t& offset : offsets) {
    for (const int64_t extent : extents) {
      if (*index < 0 || *index >= extent) return std::nullopt;
      offset = (offset * extent) + *index++;
    }
  }
  return offsets;
}

std::optional<Tensor> densify(const SparseTensor& sparse) {
  const Tensor& values = sparse.values;
  const size_t width = bit_width(values.type()) / 8;
  auto offsets = width > 0 ? dense_offsets(sparse) : std::nullopt;
  if (!offsets) return std::nullopt;
  const auto fill = [values, width, offsets = std::move(*offsets)](std::span<std::byte> out) {
    std::ranges::fill(out, std::byte{0});
    const auto bytes = values.bytes();
    for (size_t index = 0; index < offsets.size(); ++index) {
      std::memcpy(&out[offsets[index] * width], &bytes[index * width], width);
    }
  };
  return Tensor::recipe(values.type(), sparse.dims, {&values, 1}, fill);
}

std::optional<Tensor> value_of(const Node& constant, PassContext& context) {
  const auto* sparse = constant.attributes().size() == 1 ? constant.attributes().front().get<SparseTensor>() : nullptr;
  if (!sparse) return constant_of(constant.output());
  auto dense = densify(*sparse);
  const GrowthRule rule;
  const uint64_t stored = sparse->values.byte_size() + sparse->indices.byte_size();
  if (!dense || dense->byte_size() <= stored) return dense;
  const uint64_t added = dense->byte_size() - stored;
  const bool is_small = dense->byte_size() <= rule.small_result_size;
  return (is_small ? rule.charge_small(added, context) : rule.charge(added, context)) ? dense : std::nullopt;
}

void lift_all(PassContext& context) {
  const auto lift = [&](Node& node, Rewriter& rewriter) -> Value* {
    if (!node.graph().can_hold_initializers()) return rewriter.decline("a function body cannot hold initializers");
    const auto tensor = value_of(node, context);
    if (!tensor) return rewriter.decline("the sparse value is malformed, or its dense form is too large");
    return rewriter.constant(*tensor);
  };
  context.apply({{{.name = "lift_constant", .roots = {Op::Constant}, .rewrite = lift, .min_opset = 1}}});
}

}  // namespace

PassRecord lift_constants() {
  return {
      .summary = "Turns Constant nodes into initializers.",
      .details =
          "Every form of Constant is covered. Function bodies cannot hold initializers, so their Constant nodes stay. "
          "A sparse value becomes dense unless that would make the model noticeably larger.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21]>
example (float[2] x) => (float[2] y) {
  bias = Constant <value_floats = [1.0, 2.0]> ()
  y = Add(x, bias)
})",
      .create = [](const Options& /*options*/) { return lift_all; },
  };
}

}  // namespace onnxmill::passes
