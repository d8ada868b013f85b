#include "batch/record.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <concepts>
#include <iterator>
#include <map>
#include <system_error>
#include <type_traits>
#include <utility>

#include "support/hash.h"

namespace onnxmill {
namespace {

template <class T, class Of>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Of>;

// The order of the fields, for writing and reading alike. Any change needs a new version of the state file.

void fields(auto& each, MaybeConst<FileStamp> auto& stamp) {
  each.all(stamp.size, stamp.modified_ns, stamp.inode);
  if (each.version >= 2) each.all(stamp.changed_ns);
}

void fields(auto& each, MaybeConst<StampedFile> auto& file) { each.all(file.name, file.stamp); }
void fields(auto& each, MaybeConst<ModelFigures> auto& model) { each.all(model.nodes, model.bytes, model.operators); }

void fields(auto& each, MaybeConst<verify::OutputFigures> auto& output) {
  each.all(output.name, output.matches, output.max_absolute_error, output.max_relative_error, output.cosine_similarity);
  if (each.version >= 2) each.all(output.relative_error, output.noise, output.top1_agreement, output.kl_divergence);
}

void fields(auto& each, MaybeConst<verify::Verdict> auto& verdict) {
  each.all(verdict.outcome, verdict.reason, verdict.was_cut_short, verdict.samples, verdict.outputs);
  if (each.version >= 2) each.all(verdict.edge_cases, verdict.runtime, verdict.is_lossy);
}

void fields(auto& each, MaybeConst<Record> auto& record) {
  each.all(record.output, record.tool, record.plan, record.input, record.side_files, record.verification_files,
           record.written, record.written_side_file, record.before, record.after, record.warnings, record.verdict);
  if (each.version >= 2) each.all(record.cache_lifetime);
}

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

using Counts = std::map<std::string, uint64_t>;

/// Puts a tab before each field. A list is its length and then its items; an optional is a list of one or none.
class Writer {
 public:
  void all(const auto&... values) { (put(values), ...); }

  int version = kStateVersion;
  std::string text;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Number<T>) {
      fmt::format_to(std::back_inserter(text), "\t{}", value);
    } else if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      put(static_cast<int>(value));
    }
  }

  void put(const std::string& value) {
    text.append("\t").append(absl::StrReplaceAll(value, {{"\t", "\\t"}, {"\n", "\\n"}, {"\\", "\\\\"}}));
  }

  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }

  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  void put(const Counts& counts) {
    put(counts.size());
    for (const auto& [name, count] : counts) all(name, count);
  }
};

class Reader {
 public:
  Reader(std::string_view text, int text_version) : version(text_version), rest_(text) {}

  void all(auto&... values) { (get(values), ...); }
  bool has_read_all() const { return is_sound_ && rest_.empty(); }

  int version;

 private:
  std::string_view next() {
    is_sound_ = is_sound_ && rest_.starts_with('\t');
    if (!is_sound_) return {};
    const std::string_view field = rest_.substr(1, rest_.find('\t', 1) - 1);
    rest_.remove_prefix(field.size() + 1);
    return field;
  }

  size_t next_count() {
    size_t count = 0;
    get(count);
    return count;
  }

  template <class T>
  void get(T& value) {
    if constexpr (Number<T>) {
      const std::string_view field = next();
      const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
      is_sound_ = is_sound_ && error == std::errc() && end == field.end();
      if constexpr (std::floating_point<T>) is_sound_ = is_sound_ && std::isfinite(value);
    } else {
      fields(*this, value);
    }
  }

  void get(bool& value) { value = next_choice(true); }
  void get(verify::Outcome& value) { value = next_choice(verify::Outcome::NotVerified); }

  template <class T>
  T next_choice(T last) {
    const size_t number = next_count();
    is_sound_ = is_sound_ && number <= static_cast<size_t>(last);
    return is_sound_ ? static_cast<T>(number) : last;
  }

  void get(std::string& value) { value = absl::StrReplaceAll(next(), {{"\\t", "\t"}, {"\\n", "\n"}, {"\\\\", "\\"}}); }

  template <class T>
  void get(std::vector<T>& items) {
    for (size_t left = next_count(); left > 0 && is_sound_; --left) get(items.emplace_back());
  }

  template <class T>
  void get(std::optional<T>& item) {
    if (next_choice(true)) get(item.emplace());
  }

  void get(Counts& counts) {
    for (size_t left = next_count(); left > 0 && is_sound_; --left) {
      std::string name;
      get(name);
      get(counts[std::move(name)]);
    }
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

constexpr size_t kChecksumLength = 16;

std::string checksum_of(std::string_view text) { return fmt::format("{:016x}", Hasher().add(text).digest()); }

}  // namespace

std::string encode(const Record& record) {
  Writer writer;
  writer.all(record);
  return checksum_of(writer.text) + writer.text;
}

std::optional<Record> decode_record(std::string_view line, int version) {
  if (line.size() < kChecksumLength || !line.starts_with(checksum_of(line.substr(kChecksumLength))))
    return std::nullopt;
  Reader reader(line.substr(kChecksumLength), version);
  Record record;
  reader.all(record);
  if (!reader.has_read_all()) return std::nullopt;
  return record;
}

}  // namespace onnxmill
