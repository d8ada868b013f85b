// What a runtime accepts, and its known faults. It is plain data: passes ask it, and hold no such knowledge themselves.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/element_type.h"
#include "ir/op.h"

namespace onnxmill {

enum class Quirk : uint8_t {
#define ONNXMILL_QUIRK(name, meaning) name,
#include "target/quirks.def"
#undef ONNXMILL_QUIRK
};

enum class Need : uint8_t;  // See target/needs.h.

inline constexpr int kUnlimited = std::numeric_limits<int>::max();

/// A set of element types. It starts with all, and always holds the unknown type.
class TypeSet {
 public:
  void keep_only(std::span<const ElementType> types);
  void remove(std::span<const ElementType> types);
  bool contains(ElementType type) const;

 private:
  uint64_t missing_ = 0;
};

/// One form in which a runtime has an operator. With nothing filled in, that is all that the standard allows.
struct OperatorForm {
  int first_opset = 1;
  int last_opset = kUnlimited;
  TypeSet types;  ///< Of the first operand for which the standard has a choice.
  /// These three are about the first input.
  int min_rank = 0;
  int max_rank = kUnlimited;
  int max_dynamic_axes = kUnlimited;
  /// Operands, by their names in the standard.
  std::vector<std::string> constant;
  std::vector<std::string> from_shapes;  ///< They may depend on the shapes of the model's inputs, but not on the data.
  std::vector<std::string> without;      ///< Optional inputs and outputs that it lacks.
  /// The values that it takes. They apply to each item of a list.
  std::map<std::string, std::vector<std::string>> attributes;

  bool covers(int opset) const { return opset >= first_opset && opset <= last_opset; }
};

/// With nothing filled in, a runtime that has the whole standard and no fault.
struct Target {
  std::string name;
  std::string description;
  std::string runtime;  ///< With its version.
  bool is_tested = true;
  /// Whether a stage ends by fitting the model to it. If not, it only guides the passes.
  bool repairs = true;

  int first_opset = 1;
  int last_opset = kUnlimited;
  int last_ir_version = kUnlimited;
  TypeSet types;
  int max_rank = kUnlimited;
  /// By type, which outside the default domain is "domain::type". One that it lacks has no forms.
  std::map<std::string, std::vector<OperatorForm>, std::less<>> operators;
  bool has_unlisted_standard_operators = true;

  std::set<Need> needs;
  std::set<Quirk> quirks;
  /// It has kernels for these domains, and prefers them to local functions of the same names.
  std::set<std::string> kernel_domains;
  /// Passes and built-in pipelines that make a model faster on it.
  std::vector<std::string> fusions;
  /// Files of rules: those that make a model faster on it, and those that spell out what it rejects.
  std::vector<std::string> fusion_rules;
  std::vector<std::string> lowering_rules;

  /// The files that it was read from, and a hash of all that they say.
  std::vector<std::string> files;
  uint64_t fingerprint = 0;

  std::span<const OperatorForm> forms_of(std::string_view type, std::string_view domain) const;
  /// Whether some form has that opset and type.
  bool runs(Op op, int opset, ElementType type = ElementType::Undefined) const;
  bool has(Quirk quirk) const { return quirks.contains(quirk); }
  bool has(Need need) const { return needs.contains(need); }
};

/// The default: what is safe in the runtimes that most people have.
const Target& portable_target();

}  // namespace onnxmill
