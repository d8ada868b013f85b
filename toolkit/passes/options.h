#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace onnxmill {

enum class OptionType : uint8_t {
  Flag,     ///< bool
  Integer,  ///< int64_t; may be written `1e6`.
  Size,     ///< int64_t, a number of bytes; may be written `4KiB`.
  Number,   ///< double
  Text,     ///< std::string; one of `choices`, if there are any.
  List,     ///< TextList
  Map,      ///< TextMap; a value that is written as a list arrives joined by commas.
  /// std::string, a path. One that is relative in a pipeline arrives joined to the folder of that file. A pass's files
  /// are prerequisites in the depfile, and a change of their contents makes its outputs stale.
  File,
  Files,  ///< TextList; each item is as for File.
};

using TextList = std::vector<std::string>;
using TextMap = std::map<std::string, std::string>;
/// Holds nothing for an option that is unset.
using OptionValue = std::variant<std::monostate, bool, int64_t, double, std::string, TextList, TextMap>;

struct OptionSpec {
  std::string_view name;
  OptionType type = OptionType::Flag;
  std::string_view summary;
  OptionValue default_value;
  bool required = false;
  /// For integers, sizes and numbers.
  double minimum = 0;
  double maximum = std::numeric_limits<double>::infinity();
  std::vector<std::string_view> choices;
  /// It is a list of values of the model. The passes before this one then keep those, so that they are still there.
  bool names_values = false;
  /// Its paths stand for other files with each model, and may be written rather than read. See
  /// `PassRecord::model_files`.
  bool is_per_model = false;

  bool takes_list() const { return type == OptionType::List || type == OptionType::Files; }
  bool takes_files() const { return type == OptionType::File || type == OptionType::Files; }
};

/// The checked options of one instance of a pass. Each has the type that its spec names.
struct Options {
  std::map<std::string, OptionValue, std::less<>> values;

  /// The defaults of `specs`.
  static Options defaults(const std::vector<OptionSpec>& specs);

  /// Null if the option is unset.
  template <class T>
  const T* find(std::string_view name) const {
    const auto found = values.find(name);
    return found == values.end() ? nullptr : std::get_if<T>(&found->second);
  }
  /// For options that are required or have a default.
  template <class T>
  const T& get(const std::string& name) const {
    return std::get<T>(values.at(name));
  }
};

}  // namespace onnxmill
