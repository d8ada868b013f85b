#pragma once

namespace onnxmill {

/// What a pass changes on purpose. An optimization has none of these; a pass with any is a conversion.
struct Effects {
  bool shapes = false;     ///< Input axes are fixed or freed.
  bool names = false;      ///< Inputs and outputs are renamed.
  bool precision = false;  ///< Numbers are held in other types, so results differ by more than rounding in their own.
  bool extent = false;     ///< A part is cut out, whose inputs and outputs are inner values of the original.
  bool opset = false;
  bool metadata = false;

  bool operator==(const Effects&) const = default;
  bool any() const { return *this != Effects(); }

  Effects& operator|=(const Effects& other) {
    shapes |= other.shapes;
    names |= other.names;
    precision |= other.precision;
    extent |= other.extent;
    opset |= other.opset;
    metadata |= other.metadata;
    return *this;
  }
};

}  // namespace onnxmill
