#pragma once

#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace onnxmill {

/// Messages in the order of their first coming, each once.
class Warnings {
 public:
  void add(std::string message) {
    if (seen_.insert(message).second) in_order_.push_back(std::move(message));
  }
  const std::vector<std::string>& in_order() const { return in_order_; }

 private:
  std::vector<std::string> in_order_;
  std::unordered_set<std::string> seen_;
};

}  // namespace onnxmill
