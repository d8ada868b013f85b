// Numbers as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace onnxmill {

/// "0.5", "1e-3", "1_000", "inf". Empty for anything else, NaN included.
std::optional<double> parse_number(std::string_view text);
/// Also "1e6" and "2.0", but not "2.5".
std::optional<int64_t> parse_integer(std::string_view text);
/// Bytes: "4096", "1e9", "512MiB", "1.5 GB". KB, MB, GB and TB count in thousands; KiB and a bare K count in 1024s.
std::optional<int64_t> parse_size(std::string_view text);
/// true, yes, on, 1 and their opposites, in any letter case.
std::optional<bool> parse_flag(std::string_view text);

/// "12,345".
std::string format_count(uint64_t count);
/// "1 model", "12,345 models".
std::string format_count(uint64_t count, std::string_view noun);
/// "512 B", "1.5 MiB".
std::string format_size(uint64_t bytes);
/// "12 ms", "3.4 s", "2 min 05 s", "1 h 20 min".
std::string format_duration(double seconds);

}  // namespace onnxmill
