// Attention. Below opset 23 it is spelled out by its definition.
#include <limits>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

constexpr size_t kKey = 1;
constexpr size_t kMask = 3;
constexpr size_t kPastKey = 4;
constexpr size_t kUnpaddedLengths = 6;

bool mask_covers_all_keys(Site& site) {
  std::optional<Dim> total = site.fact(site.input(kKey)).dim(-2);
  if (total && site.input(kPastKey)) {
    const auto past = site.fact(site.input(kPastKey)).dim(-2);
    total = past ? add(*total, *past) : std::nullopt;
  }
  return total && site.fact(site.input(kMask)).dim(-1) == total;
}

// As a list of one.
Value* key_count(Site& site) {
  Value* total = site.size(site.input(kKey), -2);
  if (site.input(kPastKey)) total = site.add(total, site.size(site.input(kPastKey), -2));
  return site.unsqueeze(total, {0});
}

}  // namespace

// A mask whose last axis has size 1 was broadcast over the keys, and would now be padded.
void broadcast_mask(Site& site) {
  Value* mask = site.input(kMask);
  if (!mask || mask_covers_all_keys(site)) return;
  if (const auto last = site.fact(mask).dim(-1); last && proven_different(*last, 1)) return;
  site.set_input(kMask, site.emit(Op::Expand, {mask, key_count(site)}));
}

void pad_mask(Site& site) {
  if (site.input(kUnpaddedLengths)) return by_lowering(site);
  Value* mask = site.input(kMask);
  if (!mask || mask_covers_all_keys(site)) return;
  const ElementType type = site.element(mask);
  if (is_integer(type)) throw Unsupported("its mask may need padding with an infinity, which {} lacks", name_of(type));
  Value* pads = site.concat({site.list({0}), site.sub(key_count(site), site.size(mask, -1))});
  Value* hidden = site.number(type, type == ElementType::Bool ? 0 : -std::numeric_limits<double>::infinity());
  site.set_input(kMask, site.emit(Op::Pad, {mask, pads, hidden, site.list({-1})}));
}

// Operands with four axes never needed them, and now must not have them.
void drop_idle_head_counts(Site& site) {
  if (site.fact(site.input()).rank() != 4) return;
  site.remove_attribute("q_num_heads");
  site.remove_attribute("kv_num_heads");
}

}  // namespace onnxmill::opset
