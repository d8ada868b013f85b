#include "report/json_writer.h"

#include <cmath>
#include <utility>

#include "support/text.h"

namespace onnxmill {
namespace {

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto character = first_character(text);
    const size_t size = character ? character->size : 1;
    if (!character) {
      out += "\\ufffd";
    } else if (character->code == '"' || character->code == '\\') {
      out += {'\\', text.front()};
    } else if (character->code == '\n') {
      out += "\\n";
    } else if (character->code == '<' || disturbs_terminal(character->code)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(character->code));
    } else {
      out += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  out += '"';
}

}  // namespace

JsonWriter& JsonWriter::end() {
  const bool was_spread = closers_.size() <= spread_depth_ && !is_first_;
  const char closer = closers_.back();
  closers_.pop_back();
  if (was_spread) new_line();
  text_ += closer;
  if (closers_.empty()) text_ += '\n';
  is_first_ = false;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ": ";
  follows_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  append_quoted(text_, text);
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  return std::isfinite(number) ? literal(fmt::to_string(number)) : null();
}

std::string JsonWriter::take() { return std::exchange(text_, {}); }

JsonWriter& JsonWriter::open(char opener, char closer) {
  separate();
  text_ += opener;
  closers_ += closer;
  is_first_ = true;
  return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
  separate();
  text_ += text;
  return *this;
}

void JsonWriter::separate() {
  if (std::exchange(follows_key_, false) || closers_.empty()) return;
  const bool was_first = std::exchange(is_first_, false);
  if (!was_first) text_ += ',';
  if (closers_.size() <= spread_depth_) {
    new_line();
  } else if (!was_first) {
    text_ += ' ';
  }
}

void JsonWriter::new_line() { text_.append("\n").append(2 * closers_.size(), ' '); }

}  // namespace onnxmill
