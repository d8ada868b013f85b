// Sliding windows: the pools, and ConvTranspose.
#include <algorithm>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

// How a window moves along one spatial axis.
struct Slide {
  int64_t kernel;  ///< From its first element to its last, dilation included.
  int64_t stride;
  int64_t ahead;
  int64_t behind;
  std::optional<int64_t> size;
};

Ints per_axis(Site& site, std::string_view name, size_t count, int64_t fallback) {
  // Keeps the arithmetic below from overflowing.
  constexpr int64_t kLimit = int64_t{1} << 30;
  Ints values = site.ints_attribute(name).value_or(Ints{});
  if (values.empty()) values.assign(count, fallback);
  const auto is_valid = [&](int64_t value) { return value >= fallback && value < kLimit; };
  if (values.size() != count || !std::ranges::all_of(values, is_valid)) throw Unsupported("its {} are invalid", name);
  return values;
}

std::vector<Slide> slides_of(Site& site, const Ints& kernel) {
  const size_t count = kernel.size();
  const Ints strides = per_axis(site, "strides", count, 1);
  const Ints dilations = per_axis(site, "dilations", count, 1);
  const Ints pads = per_axis(site, "pads", 2 * count, 0);
  std::vector<Slide> slides;
  slides.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    slides.emplace_back(((kernel[i] - 1) * dilations[i]) + 1, strides[i], pads[i], pads[count + i],
                        site.known_size(site.input(), static_cast<int64_t>(i) + 2));
  }
  return slides;
}

std::vector<Slide> pool_slides(Site& site) {
  return slides_of(site,
                   per_axis(site, "kernel_shape", site.ints_attribute("kernel_shape").value_or(Ints{}).size(), 1));
}

bool has_same_padding(Site& site) { return site.string_attribute("auto_pad").starts_with("SAME"); }
bool rounds_up(Site& site) { return site.int_attribute("ceil_mode") != 0 && !has_same_padding(site); }

// How far the last window that `ceil_mode` gives reaches past the padding, or may reach if the size is unknown.
int64_t overhang(const Slide& slide) {
  if (!slide.size) return slide.stride - 1;
  const int64_t rest = std::max<int64_t>(*slide.size + slide.ahead + slide.behind - slide.kernel, 0) % slide.stride;
  return rest == 0 ? 0 : slide.stride - rest;
}

bool may_start_in_padding(const Slide& slide) { return slide.behind + overhang(slide) >= slide.kernel; }

// Rounding up is rounding down with more padding behind, as long as no window starts in that.
void round_down_instead(Site& site) {
  const std::vector<Slide> slides = pool_slides(site);
  const bool counts_padding = site.int_attribute("count_include_pad") != 0;
  const size_t count = slides.size();
  Ints own(2 * count);
  Ints added(2 * count);
  for (size_t i = 0; i < count; ++i) {
    const Slide& slide = slides[i];
    if (slide.behind >= slide.kernel) throw Unsupported("its padding is as large as its window");
    own[i] = slide.ahead;
    own[count + i] = slide.behind;
    const bool drops_last = slide.size && may_start_in_padding(slide);
    added[count + i] = drops_last ? 0 : std::min(overhang(slide), slide.kernel - 1 - slide.behind);
  }
  const auto is_zero = [](int64_t amount) { return amount == 0; };
  site.remove_attribute("ceil_mode");
  if (std::ranges::all_of(added, is_zero)) return;
  site.remove_attribute("auto_pad");
  if (counts_padding) {
    // The node's own padding counts towards the average and the added padding must not, so the former becomes data.
    Ints pads = {0, 0};
    pads.insert(pads.end(), own.begin(), own.begin() + std::ssize(slides));
    pads.insert(pads.end(), {0, 0});
    pads.insert(pads.end(), own.begin() + std::ssize(slides), own.end());
    if (!std::ranges::all_of(own, is_zero)) {
      site.set_input(0, site.rewriter().emit_with(Op::Pad, site.input(), {{"pads", pads}}).output());
    }
    site.remove_attribute("count_include_pad");
  } else {
    std::ranges::transform(own, added, added.begin(), std::plus());
  }
  site.set_attribute("pads", added);
}

void remove_dilations(Site& site) {
  const Ints dilations = site.ints_attribute("dilations").value_or(Ints{});
  if (std::ranges::any_of(dilations, [](int64_t step) { return step != 1; }))
    throw site.not_in_target("it has no dilations");
  site.remove_attribute("dilations");
}

// What a ConvTranspose cuts off each axis in all, if `output_shape` or `auto_pad` decides that; empty if neither does,
// and nothing if it is unknown.
std::optional<Ints> implied_padding(Site& site) {
  const auto output = site.ints_attribute("output_shape");
  if (!output && !has_same_padding(site)) return Ints{};
  auto kernel = site.ints_attribute("kernel_shape");
  if (const auto weights = site.fact(site.input(1)).static_shape(); !kernel && weights && weights->size() > 2) {
    kernel.emplace(weights->begin() + 2, weights->end());
  }
  if (!kernel || (output && output->size() < kernel->size())) return std::nullopt;
  Ints totals = per_axis(site, "output_padding", kernel->size(), 0);
  const std::vector<Slide> slides = slides_of(site, *kernel);
  for (size_t i = 0; i < slides.size(); ++i) {
    const Slide& slide = slides[i];
    if (output && !slide.size) return std::nullopt;
    totals[i] += slide.kernel - slide.stride;
    if (output) totals[i] += (slide.size.value_or(0) * slide.stride) - (*output)[output->size() - slides.size() + i];
  }
  return totals;
}

bool has_odd_padding(const std::optional<Ints>& totals) {
  return !totals || std::ranges::any_of(*totals, [](int64_t total) { return total > 0 && total % 2 != 0; });
}

}  // namespace

// Before opset 22, `ceil_mode` also gave a last window that lies wholly in the padding, and no value for it.
void refuse_empty_windows(Site& site) {
  if (rounds_up(site) && std::ranges::any_of(pool_slides(site), may_start_in_padding)) {
    throw Unsupported(
        "with ceil_mode its last window may start in the padding, and opset 22 treats such a window differently");
  }
}

void keep_ignoring_empty_windows(Site& site) {
  if (rounds_up(site) && std::ranges::any_of(pool_slides(site), may_start_in_padding)) round_down_instead(site);
}

void remove_ceil_mode_and_dilations(Site& site) {
  remove_dilations(site);
  refuse_empty_windows(site);
  if (rounds_up(site)) round_down_instead(site);
  site.remove_attribute("ceil_mode");
}

void lower_average_pool(Site& site) {
  remove_dilations(site);
  if (!site.rewriter().target().has(Quirk::AveragePoolCountsOverhang)) return;
  if (site.int_attribute("count_include_pad") == 0 || !rounds_up(site)) return;
  if (std::ranges::none_of(pool_slides(site), may_start_in_padding)) round_down_instead(site);
}

void remove_indices(Site& site) {
  site.keep_outputs(1);
  site.remove_attribute("storage_order");
}

// The older text contradicts itself on this, and opset 11 settles it the way that runtimes had chosen.
void warn_of_odd_padding(Site& site) {
  if (has_odd_padding(implied_padding(site))) {
    site.warn("opsets below 11 are unclear on which side loses an odd padding; the rule of opset 11 applies");
  }
}

void spell_out_odd_padding(Site& site) {
  const auto totals = implied_padding(site);
  if (!has_odd_padding(totals)) return;
  if (!totals || std::ranges::min(*totals) < 0)
    throw site.not_in_target("the side that loses an odd padding is unclear");
  const bool more_behind = site.string_attribute("auto_pad") == "SAME_UPPER";
  Ints pads(2 * totals->size());
  for (size_t i = 0; i < totals->size(); ++i) {
    pads[i] = ((*totals)[i] + (more_behind ? 0 : 1)) / 2;
    pads[totals->size() + i] = (*totals)[i] - pads[i];
  }
  site.set_attribute("pads", pads);
  site.remove_attribute("auto_pad");
  site.remove_attribute("output_shape");
}

}  // namespace onnxmill::opset
