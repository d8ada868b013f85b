#pragma once

#include <concepts>
#include <optional>
#include <string>

namespace onnxmill {

class Node;

/// Why a pattern that came close left a node alone.
struct Decline {
  const Node* root;
  std::string reason;
};

/// What `Rewriter::decline` gives: the "no" of whichever function returns it.
struct Declined {
  // NOLINTBEGIN(google-explicit-constructor): so that `return rewriter.decline(...)` suits each return type.
  template <std::same_as<bool> Bool>
  operator Bool() const {
    return false;
  }
  template <class T>
  operator T*() const {
    return nullptr;
  }
  template <class T>
  operator std::optional<T>() const {
    return std::nullopt;
  }
  // NOLINTEND(google-explicit-constructor)
};

}  // namespace onnxmill
