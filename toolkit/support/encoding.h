#pragma once

#include <expected>
#include <string>
#include <string_view>

namespace onnxmill {

/// Turns a text file as an editor or a shell saved it into UTF-8 without a byte-order mark. Bytes that
/// are not UTF-16 pass as they are, since a path may hold any. If it is not text, the error says why, as "it ...".
std::expected<std::string, std::string> decode_text(std::string_view bytes);

/// Turns CR LF, and CR alone, into LF.
std::string with_line_feeds(std::string_view text);

}  // namespace onnxmill
