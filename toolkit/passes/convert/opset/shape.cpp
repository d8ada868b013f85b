// Operators that make, read or rearrange shapes and constants.
#include <limits>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

Tensor contents_of(Site& site) {
  if (site.node().has_references())
    throw Unsupported("its value comes from an attribute of the function that holds it");
  auto tensor = site.computed(site.node().output());
  if (!tensor) throw site.not_in_target("it cannot be sparse");
  return std::move(*tensor);
}

}  // namespace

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

void constant_as_tensor(Site& site) {
  if (site.node().attribute("value") || (site.node().attribute("sparse_value") && site.to() >= 11)) return;
  site.set_attribute("value", contents_of(site));
  for (const Attribute& attribute : site.node().attributes()) site.remove_attribute(attribute.name);
}

// Up to opset 8 a Constant holds floating-point numbers only.
void constant_as_initializer(Site& site) {
  const Tensor tensor = contents_of(site);
  if (is_floating(tensor.type())) return;
  if (!site.node().graph().can_hold_initializers())
    throw site.not_in_target("it cannot hold {}", name_of(tensor.type()));
  site.replace(site.constant(tensor));
}

// Only a 16-bit Range reads the attribute, and older opsets have none, so `fit_types` computes it in float32.
void remove_stash_type(Site& site) { site.remove_attribute("stash_type"); }

// The two modes differ by a permutation of the channels.
void use_dcr_order(Site& site) {
  if (site.string_attribute("mode") != "CRD") return;
  const int64_t block = site.int_attribute("blocksize");
  if (block < 1 || block > std::numeric_limits<int32_t>::max()) throw Unsupported("its blocksize is {}", block);
  const auto in_dcr = [&](Value* value) { return site.emit_again({value}, {{"mode", std::string("DCR")}}); };
  const auto permuted = [&](Value* value, const Ints& table_shape) {
    Value* table = site.transpose(site.reshape(site.iota(site.size(value, 1)), table_shape), {1, 0});
    return site.gather(value, site.folded(site.reshape(table, {-1})), 1);
  };
  site.replace(site.node().is(Op::DepthToSpace) ? in_dcr(permuted(site.input(), {-1, block * block}))
                                                : permuted(in_dcr(site.input()), {block * block, -1}));
}

// It takes sequences from opset 14 and optionals from 16.
void bypass_container_identity(Site& site) {
  const auto& container = site.fact(site.input()).container;
  if (!container || (container->kind == Type::Kind::Sequence && site.to() >= 14)) return;
  if (!Rewriter::needs_identity(*site.node().output(), *site.input())) site.replace(site.input());
}

}  // namespace onnxmill::opset
