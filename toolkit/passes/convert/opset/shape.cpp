// Operators that make, read or rearrange shapes and constants.
#include <limits>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

void remove_allowzero(Site& site) {
  if (site.int_attribute("allowzero") == 0 || zeros_copy_zeros(site.fact(site.input()), site.fact(site.input(1)))) {
    site.remove_attribute("allowzero");
  } else {
    site.replace(site.reshape_exactly(site.input(), site.input(1)));
  }
}

// Slice clamps its bounds as Shape does.
void slice_the_shape(Site& site) {
  const int64_t start = site.int_attribute("start");
  if (start == 0 && !site.attribute("end")) return;
  const int64_t end = site.int_attribute("end", std::numeric_limits<int64_t>::max());
  site.replace(site.emit(Op::Slice, {site.emit(Op::Shape, {site.input()}), site.list({start}), site.list({end})}));
}

Tensor contents_of(const Site& site) {
  if (site.node().has_references()) throw Refusal("its value is set by the caller");
  auto tensor = site.knowledge().constant(site.node().output());
  if (!tensor) throw Refusal("it cannot be sparse there");
  return std::move(*tensor);
}

void constant_as_tensor(Site& site) {
  if (site.node().attribute("value") || (site.node().attribute("sparse_value") && site.to() >= 11)) return;
  site.set_attribute("value", contents_of(site));
  for (const Attribute& attribute : site.node().attributes()) site.remove_attribute(attribute.name);
}

// Up to opset 8 a Constant holds floating-point numbers only.
void constant_as_initializer(Site& site) {
  const Tensor tensor = contents_of(site);
  if (is_floating(tensor.type())) return;
  if (!site.node().graph().can_hold_initializers()) throw Refusal("it cannot hold {} there", name_of(tensor.type()));
  site.replace(site.constant(tensor));
}

void expand_constant_of_shape(Site& site) {
  const Attribute* value = site.attribute("value");
  const Tensor* fill = value ? value->get<Tensor>() : nullptr;
  if (fill && fill->count() != 1) throw Refusal("its value does not have one element");
  Value* scalar = fill ? site.constant(fill->reshaped({})) : site.number(ElementType::Float32, 0);
  site.replace(site.emit(Op::Expand, {scalar, site.input()}));
}

// An axis of size 1 is repeated as often as the shape says, and any other once.
void expand_by_tiling(Site& site) {
  const auto length = site.known_size(site.input(1), 0);
  if (!length) throw Refusal("the length of its shape is unknown");
  const int64_t missing = *length - site.rank(site.input());
  Value* data = site.unsqueeze(site.input(), counting(missing));
  if (site.rank(data) == 0) {
    site.replace(data);
    return;
  }
  Value* shape = site.input(1);
  if (missing < 0) shape = site.concat({site.list(Ints(static_cast<size_t>(-missing), 1)), shape});
  Value* one = site.integer(1);
  Value* is_single = site.indicator(site.emit(Op::Equal, {site.shape(data), one}));
  site.replace(site.emit(Op::Tile, {data, site.add(one, site.mul(is_single, site.sub(shape, one)))}));
}

// The standard's definition is a Loop, which adds up rounding errors and is slow.
void expand_range(Site& site) {
  using enum ElementType;
  const ElementType type = site.element(site.input());
  const auto operand = [&](size_t index) { return site.cast(site.input(index), is_integer(type) ? Int64 : type); };
  Value* start = operand(0);
  Value* delta = operand(2);
  // Runtimes have no Ceil of doubles, but a truncation is one less than it wherever it falls short.
  Value* steps = site.div(site.cast(site.sub(operand(1), start), Float64), site.cast(delta, Float64));
  Value* whole = site.cast(steps, Int64);
  Value* short_by =
      site.cast(site.emit(Op::Greater, {site.sub(steps, site.cast(whole, Float64)), site.number(Float64, 0)}), Int64);
  Value* count = site.add(whole, short_by);
  count = site.mul(count, site.indicator(site.emit(Op::Greater, {site.cast(count, Float32), site.number(Float32, 0)})));
  Value* ones = site.emit(Op::Expand, {site.number(Float32, 1), site.unsqueeze(count, {0})});
  Value* index = site.squeeze(site.emit(Op::NonZero, {ones}), {0});
  site.replace(site.cast(site.add(start, site.mul(site.cast(index, site.element(start)), delta)), type));
}

// It matters to 16-bit types only, and those are then computed in float32.
void remove_stash_type(Site& site) { site.remove_attribute("stash_type"); }

// The two modes differ by a permutation of the channels.
void depth_to_space_in_dcr_order(Site& site) {
  if (site.string_attribute("mode") != "CRD") return;
  const int64_t block = site.int_attribute("blocksize");
  if (block < 1 || block > std::numeric_limits<int32_t>::max()) throw Refusal("its blocksize is {}", block);
  Value* channels = site.iota(site.size(site.input(), 1));
  Value* table = site.transpose(site.emit(Op::Reshape, {channels, site.list({-1, block * block})}), {1, 0});
  Value* order = site.emit(Op::Reshape, {table, site.list({-1})});
  site.replace(
      site.emit_copy({site.gather(site.input(), site.folded(order), 1)}, {{"mode", std::string("DCR")}}).output());
}

// It takes sequences from opset 14 and optionals from 16.
void bypass_container_identity(Site& site) {
  const auto& container = site.fact(site.input()).container;
  if (!container || (container->kind == Type::Kind::Sequence && site.to() >= 14)) return;
  if (!Rewriter::needs_identity(*site.node().output(), *site.input())) site.replace(site.input());
}

constexpr Change kShapeChanges[] = {
    {Op::Constant, 9, as_is, constant_as_initializer},
    {Op::Constant, 11, as_is, constant_as_tensor},
    {Op::DepthToSpace, 11, as_is, depth_to_space_in_dcr_order},
    {Op::Constant, 12, as_is, constant_as_tensor},
    {Op::Identity, 14, as_is, bypass_container_identity},
    {Op::Reshape, 14, as_is, remove_allowzero},
    {Op::Shape, 15, as_is, slice_the_shape},
    {Op::Identity, 16, as_is, bypass_container_identity},
    {Op::Range, 27, as_is, remove_stash_type},
};

constexpr Expansion kShapeExpansions[] = {
    {Op::ConstantOfShape, expand_constant_of_shape},
    {Op::Expand, expand_by_tiling},
    {Op::Range, expand_range},
};

}  // namespace

Family shape_adapters() { return {kShapeChanges, kShapeExpansions}; }

}  // namespace onnxmill::opset
