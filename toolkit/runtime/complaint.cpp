#include "runtime/complaint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "support/text.h"

namespace onnxmill::runtime {
namespace {

using Words = std::span<const std::string>;

/// "graph.cc:123", with or without folders.
bool is_source_place(std::string_view word) {
  return (word.contains(".cc:") || word.contains(".cpp:") || word.contains(".h:")) &&
         std::isdigit(static_cast<unsigned char>(word.back())) != 0;
}

/// How many words it takes until every bracket that they open is closed.
size_t bracketed_length(Words words) {
  int64_t depth = 0;
  size_t length = 0;
  while (length < words.size() && (length == 0 || depth > 0)) {
    for (const char c : words[length++]) depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
  }
  return length;
}

/// A place in the sources is followed by its function: a bare name, or a whole signature.
size_t function_length(Words words) {
  const auto parameters = std::ranges::find_if(words, [](const std::string& word) { return word.contains('('); });
  const auto ends_sentence = [](const std::string& word) { return word.ends_with('.') || word.ends_with(':'); };
  const auto is_qualified = [](const std::string& word) { return word.contains("::"); };
  if (parameters == words.end() || std::any_of(words.begin(), parameters, ends_sentence) ||
      std::none_of(words.begin(), parameters + 1, is_qualified)) {
    return std::min<size_t>(words.size(), 1);
  }
  size_t length = parameters - words.begin();
  length += bracketed_length(words.subspan(length));
  while (length < words.size() && (words[length] == "const" || words[length] == "[with")) {
    length += bracketed_length(words.subspan(length));
  }
  return length;
}

/// "x == y was false." says less than the sentence after it, if there is one.
size_t condition_length(Words words) {
  for (size_t i = 0; i + 2 < words.size() && !is_source_place(words[i]); ++i) {
    if (words[i] == "was" && words[i + 1] == "false.") return i + 2;
  }
  return 0;
}

}  // namespace

std::string plain_complaint(std::string_view message) {
  constexpr size_t kLongest = 600;
  std::string line(message);
  std::ranges::replace(line, '\n', ' ');
  std::vector<std::string> all = split(line, ' ');
  std::erase(all, "");

  std::vector<std::string_view> kept;
  for (Words rest = all; !rest.empty();) {
    const std::string_view word = rest.front();
    rest = rest.subspan(1);
    if (!is_source_place(word)) {
      kept.push_back(word.starts_with('/') && word.ends_with(".onnx") ? word.substr(word.rfind('/') + 1) : word);
      continue;
    }
    // A label may run into the place, as in "failed:/src/graph.cc:12".
    if (const size_t colon = word.find(":/"); colon != std::string_view::npos)
      kept.push_back(word.substr(0, colon + 1));
    rest = rest.subspan(function_length(rest));
    rest = rest.subspan(condition_length(rest));
  }
  const std::string plain = fmt::to_string(fmt::join(kept, " "));
  return plain.size() > kLongest ? plain.substr(0, kLongest) + "..." : plain;
}

}  // namespace onnxmill::runtime
