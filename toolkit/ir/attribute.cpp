#include "ir/attribute.h"

#include <bit>

namespace onnxmill {
namespace {

bool same(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }
bool same(int64_t a, int64_t b) { return a == b; }
bool same(const std::string& a, const std::string& b) { return a == b; }
bool same(const Tensor& a, const Tensor& b) { return a.identical_to(b); }

}  // namespace

Attribute::Attribute(std::string attribute_name, AttributeValue attribute_value)
    : name(std::move(attribute_name)), value(std::move(attribute_value)) {}

// Out of line, because copying and destroying the variant is a lot of code.
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

std::span<Graph* const> Attribute::graphs() const {
  if (const auto* one = get<Graph*>()) return {one, 1};
  if (const auto* many = get<std::vector<Graph*>>()) return *many;
  return {};
}

bool same_value(const Attribute& a, const Attribute& b) {
  if (a.is_reference() || b.is_reference()) return a.reference == b.reference;
  const auto is_same = [](const auto& x, const auto& y) { return same(x, y); };
  return both_hold<int64_t>(a, b, is_same) || both_hold<float>(a, b, is_same) ||
         both_hold<std::string>(a, b, is_same) || both_hold<Tensor>(a, b, is_same);
}

std::optional<Tensor> attribute_as_tensor(const Attribute& attribute) {
  if (const auto* tensor = attribute.get<Tensor>()) return *tensor;
  if (const auto* number = attribute.get<int64_t>()) return Tensor::scalar(*number);
  if (const auto* number = attribute.get<float>()) return Tensor::scalar(*number);
  if (const auto* text = attribute.get<std::string>()) return Tensor::from_strings({}, {*text});
  if (const auto* numbers = attribute.get<Ints>()) return Tensor::list(*numbers);
  if (const auto* numbers = attribute.get<std::vector<float>>()) {
    return Tensor::of<float>({std::ssize(*numbers)}, *numbers);
  }
  if (const auto* texts = attribute.get<std::vector<std::string>>()) {
    return Tensor::from_strings({std::ssize(*texts)}, *texts);
  }
  return std::nullopt;
}

}  // namespace onnxmill
