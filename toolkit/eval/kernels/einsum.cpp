// Einsum, as a chain of matrix products from left to right.
#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/linear.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

/// A label is a letter's code. The axes of an ellipsis take the codes below 'A', counting from its last axis.
constexpr int64_t kFirstLetter = 'A';
constexpr int64_t kLabelCount = 'z' + 1;

struct Term {
  Tensor tensor;
  Ints labels;
};

bool is_letter(char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); }

Ints parse_labels(std::string_view text, int64_t ellipsis_rank) {
  require(ellipsis_rank >= 0 && ellipsis_rank <= kFirstLetter, "a term does not match its operand's rank");
  Ints labels;
  const size_t ellipsis = text.find("...");
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t label = ellipsis_rank; label-- > 0;) labels.push_back(label);
      i += 2;
    } else {
      require(is_letter(text[i]), "the equation is malformed");
      labels.push_back(text[i]);
    }
  }
  return labels;
}

class Contraction {
 public:
  explicit Contraction(const Call& call) : call_(call) {
    std::string equation(call.string_attribute("equation"));
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    parse_terms(std::string_view(equation).substr(0, arrow));
    if (arrow == std::string::npos) {
      result_ = parse_labels("...", ellipsis_rank_);
      for (int64_t label = kFirstLetter; label < kLabelCount; ++label) {
        if (uses_[label] == 1) result_.push_back(label);
      }
    } else {
      require(ellipsis_rank_ == 0 || equation.find("...", arrow) != std::string::npos, "the result drops an ellipsis");
      result_ = wrap_axes(parse_labels(std::string_view(equation).substr(arrow + 2), ellipsis_rank_), kLabelCount);
    }
    for (const int64_t label : result_) require(uses_[label]++ > 0, "the result has a label that no operand has");
  }

  Tensor run() {
    const ElementType type = terms_.front().tensor.type();
    if (terms_.size() == 1) terms_.push_back({Tensor::scalar<int64_t>(1), {}});
    Term total = terms_.front();
    retire(total);
    for (const Term& term : std::span(terms_).subspan(1)) {
      retire(term);
      total = contract(total, term, is_floating(type) ? ElementType::Float64 : type);
    }
    return converted(call_, view(total, result_), type);
  }

 private:
  void parse_terms(std::string_view text) {
    require(static_cast<size_t>(std::ranges::count(text, ',')) + 1 == call_.inputs.size(),
            "there must be one term for each operand");
    for (const Tensor& operand : call_.tensors()) {
      const std::string_view term = text.substr(0, text.find(','));
      text.remove_prefix(std::min(text.size(), term.size() + 1));
      const int64_t unnamed = operand.rank() - std::ranges::count_if(term, is_letter);
      const Ints labels = parse_labels(term, unnamed);
      require(std::ssize(labels) == operand.rank(), "a term does not match its operand's rank");
      ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
      for (size_t axis = 0; axis < labels.size(); ++axis) {
        const int64_t label = labels[axis];
        const int64_t size = operand.dims()[axis];
        if (uses_[label]++ == 0 || (label < kFirstLetter && sizes_[label] == 1)) sizes_[label] = size;
        require(sizes_[label] == size || (label < kFirstLetter && size == 1), "a label has two sizes");
      }
      terms_.push_back({operand, labels});
    }
  }

  void retire(const Term& term) {
    for (const int64_t label : term.labels) --uses_[label];
  }

  /// The term with one axis for each of `labels`: a diagonal if it has the label twice, broadcast if not at all.
  Tensor view(const Term& term, Dims labels) const {
    const Ints own = broadcast_strides(term.tensor.dims(), term.tensor.dims());
    std::array<int64_t, kLabelCount> strides{};
    for (size_t axis = 0; axis < own.size(); ++axis) strides[term.labels[axis]] += own[axis];
    return strided(call_, term.tensor, permuted(sizes_, labels), permuted(strides, labels));
  }

  /// Sums over the labels that nothing later needs.
  Term contract(const Term& a, const Term& b, ElementType type) const {
    Ints stack;
    Ints rows;
    Ints columns;
    Ints summed;
    for (int64_t label = 0; label < kLabelCount; ++label) {
      const bool in_a = std::ranges::contains(a.labels, label);
      const bool in_b = std::ranges::contains(b.labels, label);
      if (!in_a && !in_b) continue;
      if (uses_[label] == 0) {
        summed.push_back(label);
      } else if (in_a && in_b) {
        stack.push_back(label);
      } else {
        (in_a ? rows : columns).push_back(label);
      }
    }
    const auto matrices = [&](const Term& term, const Ints& down, const Ints& across) {
      const auto size = [&](const Ints& labels) { return checked_count(permuted(sizes_, labels)); };
      call_.budget.allocate_numbers(size(joined(stack, down, across)));
      return view(term, joined(stack, down, across)).reshaped({size(stack), size(down), size(across)});
    };
    const Tensor result = multiplied(call_, type, matrices(a, rows, summed), matrices(b, summed, columns));
    const Ints labels = joined(stack, rows, columns);
    const Ints dims = permuted(sizes_, labels);
    checked_count(dims);
    return {result.reshaped(dims), labels};
  }

  const Call& call_;
  std::vector<Term> terms_;
  Ints result_;
  int64_t ellipsis_rank_ = 0;
  std::array<int64_t, kLabelCount> sizes_{};
  /// How often each label occurs in the result and in the terms that are still to come.
  std::array<int64_t, kLabelCount> uses_{};
};

}  // namespace

Data einsum(const Call& call) { return {Contraction(call).run()}; }

}  // namespace onnxmill::eval::kernels
