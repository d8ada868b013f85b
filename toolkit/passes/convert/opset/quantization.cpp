// QuantizeLinear and DequantizeLinear. They stay wherever the older version can say the same, since runtimes look for
// them; otherwise they become the arithmetic that defines them.
#include <limits>

#include "ir/numbers.h"
#include "passes/convert/opset/adapters.h"
#include "passes/lower/lowerings.h"
#include "schema/signature.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// Whether the older version takes the node's types as they are. Widening would move the rounding.
bool takes_types(Site& site) {
  const schema::Signature& older = *schema::signature(site.node().op(), site.to());
  const bool quantizes = site.node().is(Op::QuantizeLinear);
  const ElementType data = site.element(site.input());
  const ElementType scale = site.element(site.input(1));
  const ElementType result = site.element(site.node().output());
  if (!older.inputs[0].allows(data) || !older.inputs[1].allows(scale) || !older.outputs[0].allows(result)) return false;
  if (!quantizes) return scale == result;
  const bool tied = older.inputs[0].type_variable == older.inputs[1].type_variable;
  const int64_t precision = site.int_attribute("precision");
  return (!tied || data == scale) && (precision == 0 || precision == std::to_underlying(scale));
}

}  // namespace

void keep_or_spell_out(Site& site) {
  const bool quantizes = site.node().is(Op::QuantizeLinear);
  const bool has_granularity = site.to() < 13 ? lower::is_per_tensor(site, site.node())
                                              : site.to() >= 21 || site.int_attribute("block_size") == 0;
  if (!has_granularity || !takes_types(site)) return by_lowering(site);
  if (quantizes && site.to() < 21 && !site.input(2) && site.element(site.node().output()) != UInt8) {
    // The type of the zero point is the only way left to choose the type of the result.
    const auto dims = site.fact(site.input(1)).static_shape();
    if (!dims) throw Unsupported("the shape of its scale is unknown");
    const std::vector<double> zeros(listable(element_count(*dims).value_or(std::numeric_limits<int64_t>::max())));
    site.set_input(2, site.constant(tensor_of_doubles(site.element(site.node().output()), *dims, zeros)));
  }
  const schema::Signature& older = *schema::signature(site.node().op(), site.to());
  for (const Attribute& attribute : site.node().attributes()) {
    if (!older.attribute(attribute.name)) site.remove_attribute(attribute.name);
  }
}

}  // namespace onnxmill::opset
