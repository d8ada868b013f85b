// Operators on strings, other than those that depend on a locale or on a dialect of regular expressions.
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "eval/dims.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

/// Without a delimiter, runs of spaces divide the text, and none is left at either end.
std::vector<std::string_view> split(std::string_view text, std::string_view delimiter, int64_t most_splits) {
  const bool on_spaces = delimiter.empty();
  if (on_spaces) {
    const auto is_plain = [](unsigned char c) { return c >= ' ' && c < 0x7F; };
    require(std::ranges::all_of(text, is_plain), "runtimes differ on what is white space");
    delimiter = " ";
  }
  require(on_spaces || !text.empty(), "runtimes differ on whether an empty string has a part");
  std::vector<std::string_view> parts;
  while (true) {
    if (on_spaces) {
      text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
      if (text.empty()) return parts;
    }
    const size_t end = std::ssize(parts) == most_splits ? std::string_view::npos : text.find(delimiter);
    parts.push_back(text.substr(0, end));
    require(!on_spaces || !parts.back().ends_with(' '), "runtimes differ on trimming the last part");
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + delimiter.size());
  }
}

}  // namespace

Data string_concat(const Call& call) {
  const Ints dims = broadcast_dims(call.tensor(0).dims(), call.tensor(1).dims());
  const Tensor heads = expanded(call, call.tensor(0), dims);
  const Tensor tails = expanded(call, call.tensor(1), dims);
  std::vector<std::string> strings(heads.count());
  for (size_t i = 0; i < strings.size(); ++i) strings[i] = heads.strings()[i] + tails.strings()[i];
  call.budget.allocate(static_cast<double>(heads.byte_size() + tails.byte_size()));
  return {Tensor::from_strings(dims, std::move(strings))};
}

Data string_split(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(call.int_attribute("maxsplit") >= 0, "maxsplit is negative");
  call.budget.allocate(static_cast<double>(data.byte_size()) * sizeof(std::string_view));
  call.budget.spend(static_cast<double>(data.byte_size()) *
                    static_cast<double>(call.string_attribute("delimiter").size()));
  std::vector<std::vector<std::string_view>> rows;
  Ints counts;
  for (const std::string& text : data.strings()) {
    rows.push_back(split(text, call.string_attribute("delimiter"), call.int_attribute("maxsplit", -1)));
    counts.push_back(std::ssize(rows.back()));
  }
  const int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
  const Ints dims = joined(data.dims(), Ints{width});
  call.budget.allocate(static_cast<double>(checked_count(dims)) * sizeof(std::string));
  std::vector<std::string> strings(product(dims));
  for (int64_t row = 0; row < data.count(); ++row) std::ranges::copy(rows[row], strings.begin() + row * width);
  return {Tensor::from_strings(dims, std::move(strings)), Tensor::of<int64_t>(data.dims(), counts)};
}

}  // namespace onnxmill::eval::kernels
