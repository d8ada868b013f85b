#include "passes/composites/common_size.h"

#include <algorithm>

namespace onnxmill::passes {

Value* emit_size(Builder& build, AxisOf axis) {
  return build.gather(build.shape(axis.value), build.list({build.positive_axis(axis.value, axis.axis)}));
}

Value* CommonSize::list() {
  if (list_) return list_;
  if (const auto number = size_.number()) return list_ = build_.list({*number});
  const auto proven = std::ranges::find_if(sources_, [&](AxisOf source) { return is_proven_for(source); });
  if (proven != sources_.end()) return list_ = emit_size(build_, *proven);

  Dim so_far = 1;
  for (const AxisOf source : sources_) {
    const Dim next = build_.fact(source.value).dim(source.axis).value_or(1);
    const auto both = broadcast(so_far, next);
    if (both == so_far) continue;
    Value* size = emit_size(build_, source);
    list_ = list_ ? build_.where(build_.emit(Op::Equal, {list_, build_.list({1})}), size, list_) : size;
    so_far = both.value_or(so_far);
  }
  return list_ ? list_ : build_.list({1});
}

Value* stretched(Builder& build, Value* value, const std::vector<CommonSize*>& sizes) {
  Values target;
  bool is_needed = false;
  for (int64_t axis = -std::ssize(sizes); CommonSize* size : sizes) {
    const bool stays = !size || size->is_proven_for({value, axis});
    target.push_back(stays ? build.list({1}) : size->list());
    is_needed |= !stays;
    ++axis;
  }
  return is_needed ? build.emit(Op::Expand, {value, build.concat(target)}) : value;
}

}  // namespace onnxmill::passes
