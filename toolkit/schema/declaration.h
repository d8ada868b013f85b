// Signatures that libonnx lacks, in a compact notation. For schema/ only.
#pragma once

#include <span>
#include <string_view>

#include "schema/signature.h"

namespace onnxmill::schema {

/// One version of an operator, as a change of the version before it, if there is one. Each text is a list of words.
struct Declaration {
  Op op;
  int version;
  /// Replaces all operands, unless empty: `X:T B?:T axes:int64 -> Y:T`. After a name, `?` makes it optional, and `*`
  /// any number of values of any of its types.
  std::string_view operands;
  /// `T=float,int8` sets a type variable, and `T+int8` adds to it. `floats` is the four of 16 bits or more.
  std::string_view types;
  /// Adds attributes: `scale:float`, `mode:string=DCR` with a default, and `heads!:int`, which is required.
  std::string_view attributes;
};

/// What the standard has added since libonnx 1.22. Each operator's versions are in order.
std::span<const Declaration> recent_declarations();
/// ONNX Runtime's own operators, likewise.
std::span<const Declaration> foreign_declarations();

/// The newest one up to `opset`, or null.
const Declaration* find_declaration(Op op, int opset);

/// `earlier` may be null.
Signature to_signature(const Declaration& declaration, const Signature* earlier);

}  // namespace onnxmill::schema
