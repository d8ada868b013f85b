// Upsample, Resize, RoiAlign and GridSample.
#include <algorithm>
#include <cmath>

#include "ir/numbers.h"
#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;
using Scales = std::optional<std::vector<double>>;

constexpr const char* kCoordinates = "coordinate_transformation_mode";

bool never_shrinks(const Scales& scales) {
  return scales && std::ranges::all_of(*scales, [](double scale) { return scale >= 1; });
}
bool never_grows(const Scales& scales) {
  return scales && std::ranges::all_of(*scales, [](double scale) { return scale <= 1; });
}
bool are_whole(const Scales& scales) {
  return scales && std::ranges::all_of(*scales, [](double scale) { return scale == std::floor(scale); });
}

Value* floats(Builder& builder, const std::vector<double>& values) {
  return builder.constant(tensor_of_doubles(Float32, {std::ssize(values)}, values));
}

// An empty tensor stands for an omitted input up to opset 12.
Value* given(Site& site, size_t index) {
  return site.known_size(site.input(index), 0) == 0 ? nullptr : site.input(index);
}

// For a Resize from opset 11: its scales, or those that give exactly its sizes.
Scales known_scales(Site& site) {
  if (!given(site, 3)) return site.known_numbers(site.input(2));
  const auto& sizes = site.fact(site.input(3)).contents;
  const Ints axes = site.ints_attribute("axes").value_or(counting(sizes ? std::ssize(*sizes) : 0));
  if (!sizes || sizes->size() != axes.size()) return std::nullopt;
  std::vector<double> scales;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto old = site.fact(site.input()).dim(axes[i]);
    if (!old) return std::nullopt;
    const auto factor = divide_exactly((*sizes)[i], *old);
    const auto to = factor ? factor->number() : (*sizes)[i].number();
    const auto from = factor ? 1 : old->number();
    if (!to || !from || *from == 0) return std::nullopt;
    const double scale = static_cast<float>(*to) / static_cast<float>(*from);
    if (scale * static_cast<double>(*from) != static_cast<double>(*to)) return std::nullopt;
    scales.push_back(scale);
  }
  return scales;
}

bool samples_as_opset_10(Site& site, const Scales& scales) {
  const std::string_view coordinates = site.string_attribute(kCoordinates);
  const std::string_view mode = site.string_attribute("mode");
  if (mode != "nearest") return mode == "linear" && coordinates == "asymmetric";
  const std::string_view rounding = site.string_attribute("nearest_mode");
  if (coordinates == "asymmetric") {
    return (rounding == "floor" && never_shrinks(scales)) || (rounding == "ceil" && never_grows(scales));
  }
  // Whole scales repeat each element, by any of these.
  return (coordinates == "half_pixel" || coordinates == "pytorch_half_pixel") && rounding.starts_with("round") &&
         are_whole(scales);
}

void cover_all_axes(Site& site, Ints axes) {
  const int64_t rank = site.rank(site.input());
  const auto count = static_cast<size_t>(rank);
  for (int64_t& axis : axes) axis = site.positive_axis(site.input(), axis);
  const auto fill_in = [&](size_t index, Value* defaults, const Ints& places) {
    Value* full = site.emit(Op::ScatterElements, {defaults, site.list(places), site.input(index)});
    site.set_input(index, site.folded(full));
  };
  if (given(site, 2)) fill_in(2, floats(site, std::vector<double>(count, 1)), axes);
  if (given(site, 3)) fill_in(3, site.shape(site.input()), axes);
  if (!given(site, 1)) return;
  std::vector<double> whole(count, 0);
  whole.resize(2 * count, 1);
  Ints places = axes;
  for (const int64_t axis : axes) places.push_back(rank + axis);
  fill_in(1, site.constant(tensor_of_doubles(site.element(site.input(1)), {2 * rank}, whole)), places);
}

}  // namespace

void scales_to_input(Site& site) {
  const auto& scales = *site.attribute("scales")->get<std::vector<float>>();
  site.set_input(1, floats(site, {scales.begin(), scales.end()}));
  site.remove_attribute("scales");
}

void scales_to_attribute(Site& site) {
  const Scales scales = site.known_numbers(site.input(1));
  if (!scales) throw Unsupported("its scales are not constant");
  site.set_attribute("scales", std::vector<float>(scales->begin(), scales->end()));
  site.set_inputs({site.input()});
}

void upsample_to_resize(Site& site) {
  site.set_op(Op::Resize);
  site.conversion().enlarging.insert(&site.node());
}

void resize_to_upsample(Site& site) {
  if (!never_shrinks(site.known_numbers(site.input(1))))
    throw Unsupported("it may shrink an axis, which Upsample cannot");
  site.set_op(Op::Upsample);
}

// Opset 10 has asymmetric coordinates, and its nearest mode rounds down where an axis grows and up where it shrinks.
void state_coordinates(Site& site) {
  site.set_inputs({site.input(), floats(site, {}), site.input(1)});
  site.set_attribute(kCoordinates, std::string("asymmetric"));
  if (site.string_attribute("mode") != "nearest") return;
  const Scales scales = site.known_numbers(site.input(1));
  const bool grows = never_shrinks(scales) || site.conversion().enlarging.contains(&site.node());
  site.set_attribute("nearest_mode", std::string(grows ? "floor" : "ceil"));
  if (grows || never_grows(scales)) return;
  site.finish_with([](Builder& builder, Node& node) {
    Value* result = node.input(0);
    for (const auto& [limit, rounding] : {std::pair{Op::Min, "ceil"}, std::pair{Op::Max, "floor"}}) {
      Value* part = builder.emit(limit, {node.input(2), builder.number(Float32, 1)});
      result =
          builder.rewriter().emit(Op::Resize, {result, node.input(1), part},
                                  {{kCoordinates, std::string("asymmetric")}, {"nearest_mode", std::string(rounding)}});
    }
    return Values{result};
  });
}

void remove_coordinates(Site& site) {
  const Scales scales = known_scales(site);
  if (given(site, 3) && !scales) throw Unsupported("its output sizes cannot be expressed as constant scales");
  if (!samples_as_opset_10(site, scales)) {
    throw site.not_in_target("it has no mode \"{}\" with {} coordinates", site.string_attribute("mode"),
                             site.string_attribute(kCoordinates));
  }
  site.set_inputs({site.input(), given(site, 3) && scales ? floats(site, *scales) : site.input(2)});
  for (const Attribute& attribute : site.node().attributes()) {
    if (attribute.name != "mode") site.remove_attribute(attribute.name);
  }
}

void omit_empty_inputs(Site& site) {
  site.set_inputs(
      {site.input(), given(site, 1), site.input(3) && given(site, 3) ? nullptr : site.input(2), given(site, 3)});
  if (site.string_attribute(kCoordinates) != "tf_half_pixel_for_nn") return;
  // That mode is gone. Its coordinates are those of half_pixel plus a half.
  const std::string_view rounding = site.string_attribute("nearest_mode");
  if (site.string_attribute("mode") != "nearest" || (rounding != "floor" && rounding != "round_prefer_floor")) {
    throw site.not_in_target("it has no tf_half_pixel_for_nn");
  }
  site.remove_attribute(kCoordinates);
  site.set_attribute("nearest_mode", std::string(rounding == "floor" ? "round_prefer_ceil" : "ceil"));
}

void supply_empty_inputs(Site& site) {
  for (const size_t index : {size_t{1}, size_t{2}}) {
    if (!site.input(index)) site.set_input(index, floats(site, {}));
  }
}

void remove_resize_options(Site& site) {
  // The policy is about sizes, and the filter about shrinking with interpolation.
  if (!given(site, 3)) site.remove_attribute("keep_aspect_ratio_policy");
  if (site.int_attribute("antialias") != 0 && site.string_attribute("mode") == "nearest")
    site.remove_attribute("antialias");
  if (const auto axes = site.ints_attribute("axes"); axes && !axes->empty()) cover_all_axes(site, *axes);
  site.remove_attribute("axes");
}

// The symmetry makes up for rounding the output size down, so it does nothing if that is whole anyway.
void remove_symmetry(Site& site) {
  if (site.string_attribute(kCoordinates) != "half_pixel_symmetric") return;
  const bool has_sizes = given(site, 3) && site.string_attribute("keep_aspect_ratio_policy") == "stretch";
  if (!has_sizes && (given(site, 3) || !are_whole(known_scales(site))))
    throw site.not_in_target("it has no half_pixel_symmetric");
  site.remove_attribute(kCoordinates);
}

void state_roi_coordinates(Site& site) { site.set_attribute(kCoordinates, std::string("output_half_pixel")); }

// Shifting the regions would not do: the older version also widens those that are under a pixel.
void remove_roi_coordinates(Site& site) {
  if (site.string_attribute(kCoordinates) != "output_half_pixel") throw site.not_in_target("it has no half_pixel");
  site.remove_attribute(kCoordinates);
}

void drop_bi_from_mode(Site& site) {
  const std::string mode(site.string_attribute("mode"));
  if (site.node().attribute("mode") && mode.starts_with("bi")) site.set_attribute("mode", mode.substr(2));
}

void add_bi_to_mode(Site& site) {
  if (site.rank(site.fact(site.input()).shape ? site.input() : site.input(1)) != 4) {
    throw site.not_in_target("it samples only two-dimensional images");
  }
  const std::string mode(site.string_attribute("mode"));
  if (site.node().attribute("mode") && (mode == "linear" || mode == "cubic")) site.set_attribute("mode", "bi" + mode);
}

}  // namespace onnxmill::opset
