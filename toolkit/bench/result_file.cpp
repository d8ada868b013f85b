#include "bench/result_file.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "report/json_writer.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/text.h"
#include "support/whole_file.h"

namespace onnxmill::bench {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "onnxmill-bench";
/// Times are compared in units of the calibration, so a change to that workload needs a new version too.
constexpr uint64_t kVersion = 1;
constexpr double kLargestNumber = 1e18;

/// More digits than these would be noise.
double rounded(double number) { return std::stod(fmt::format("{:.5g}", number)); }

void write_benchmark(JsonWriter& json, const Benchmark& benchmark) {
  json.begin_object().field("subject", benchmark.name.subject).field("input", benchmark.name.input);
  if (benchmark.failed()) {
    json.field("error", benchmark.error).end();
    return;
  }
  const Figures& figures = benchmark.figures;
  json.field("nodes_in", figures.nodes_in).field("bytes_in", figures.bytes_in);
  if (figures.nodes_out) json.field("nodes_out", *figures.nodes_out);
  if (figures.changes) json.field("changes", *figures.changes);
  if (!figures.patterns.empty()) json.key("patterns").entries(figures.patterns);
  if (figures.bytes_out) json.field("bytes_out", *figures.bytes_out);
  if (!figures.errors.empty()) {
    json.key("errors").begin_object();
    for (const auto& [output, error] : figures.errors) json.field(output, rounded(std::min(error, kLargestNumber)));
    json.end();
  }
  const double seconds = benchmark.typical_seconds();
  json.field("nodes_per_second", rounded(static_cast<double>(figures.nodes_in) / seconds));
  json.field("bytes_per_second", rounded(static_cast<double>(figures.bytes_in) / seconds));
  for (const auto& [key, member] : {std::pair{"seconds", &Sample::seconds}, {"calibration", &Sample::calibration}}) {
    json.key(key).begin_list();
    for (const Sample& sample : benchmark.samples) json.value(rounded(sample.*member));
    json.end();
  }
  json.end();
}

const Json& member_of(const Json& object, const char* key) {
  if (!object.contains(key)) throw UsageError("`{}` is missing", key);
  return object[key];
}

uint64_t count_in(const Json& object, const char* key) {
  const Json& value = member_of(object, key);
  if (!value.is_number_unsigned()) throw UsageError("`{}` must be a count", key);
  return value.get<uint64_t>();
}

std::string text_in(const Json& object, const char* key) {
  const Json& value = member_of(object, key);
  if (!value.is_string()) throw UsageError("`{}` must be a string", key);
  return value.get<std::string>();
}

std::string text_or_nothing_in(const Json& object, const char* key) {
  return object.contains(key) ? text_in(object, key) : "";
}

std::vector<double> times_in(const Json& object, const char* key, size_t count) {
  const Json& list = member_of(object, key);
  const auto is_time = [](const Json& time) {
    return time.is_number() && time.get<double>() >= 1e-12 && time.get<double>() <= 1e12;
  };
  if (!list.is_array() || list.size() != count || !std::all_of(list.begin(), list.end(), is_time)) {
    throw UsageError("`{}` must hold a positive time for each of the {} repetitions", key, count);
  }
  return list.get<std::vector<double>>();
}

/// Empty if the object lacks the key.
template <class Number>
std::map<std::string, Number> numbers_in(const Json& object, const char* key) {
  if (!object.contains(key)) return {};
  const Json& map = object[key];
  const auto fits = [](const Json& value) { return value.is_number() && value >= 0 && value <= kLargestNumber; };
  if (!map.is_object() || !std::all_of(map.begin(), map.end(), fits)) {
    throw UsageError("`{}` must give each name a number that is not negative", key);
  }
  return map.get<std::map<std::string, Number>>();
}

std::vector<PipelineIdentity> pipelines_in(const Json& document) {
  if (!document.contains("pipelines")) return {};
  std::vector<PipelineIdentity> pipelines;
  for (const Json& entry : document["pipelines"]) {
    const Json& passes = member_of(entry, "passes");
    if (!passes.is_array() || !std::all_of(passes.begin(), passes.end(), std::mem_fn(&Json::is_string))) {
      throw UsageError("`passes` must be a list of names");
    }
    pipelines.push_back(
        {text_in(entry, "subject"), passes.get<std::vector<std::string>>(), text_in(entry, "fingerprint")});
  }
  return pipelines;
}

Benchmark read_benchmark(const Json& entry, size_t repetitions) {
  Benchmark benchmark{.name = {text_in(entry, "subject"), text_in(entry, "input")}};
  try {
    benchmark.error = text_or_nothing_in(entry, "error");
    if (benchmark.failed()) return benchmark;
    benchmark.figures = {.nodes_in = count_in(entry, "nodes_in"), .bytes_in = count_in(entry, "bytes_in")};
    if (entry.contains("nodes_out")) benchmark.figures.nodes_out = count_in(entry, "nodes_out");
    if (entry.contains("changes")) benchmark.figures.changes = count_in(entry, "changes");
    if (entry.contains("bytes_out")) benchmark.figures.bytes_out = count_in(entry, "bytes_out");
    benchmark.figures.patterns = numbers_in<uint64_t>(entry, "patterns");
    benchmark.figures.errors = numbers_in<double>(entry, "errors");
    const std::vector<double> seconds = times_in(entry, "seconds", repetitions);
    const std::vector<double> calibration = times_in(entry, "calibration", repetitions);
    for (size_t i = 0; i < repetitions; ++i) benchmark.samples.push_back({seconds[i], calibration[i]});
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", benchmark.name.text(), error.what());
  }
  return benchmark;
}

Json parse_document(std::string_view text) {
  if (trimmed(text).empty()) throw UsageError("the file is empty");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw UsageError("it is not JSON: {}", message.substr(message.find("] ") + 2));
  }
}

}  // namespace

std::string results_json(const Results& results) {
  JsonWriter json(2);
  json.begin_object().field("format", kFormat).field("version", kVersion).field("tool_version", results.tool_version);
  json.field("label", results.label).field("date", results.date).field("processor", results.processor);
  json.field("inputs", std::string_view(results.is_generated ? "generated" : "models"));
  json.field("repetitions", results.repetitions).key("pipelines").begin_list();
  for (const auto& [subject, passes, fingerprint] : results.pipelines) {
    json.begin_object().field("subject", subject).field("fingerprint", fingerprint).field("passes", passes).end();
  }
  json.end().key("benchmarks").begin_list();
  for (const Benchmark& benchmark : results.benchmarks) write_benchmark(json, benchmark);
  json.end().key("exponents").begin_object();
  if (results.is_generated) {
    for (const Subject& subject : subjects_of(results)) {
      if (const auto exponent = fitted_exponent(subject)) json.field(subject.name, rounded(*exponent));
    }
  }
  return json.end().end().take();
}

Results parse_results(std::string_view json) {
  const Json document = parse_document(json);
  if (!document.contains("format") || document["format"] != kFormat) {
    throw UsageError("it is not a result file of onnxmill-bench; `onnxmill-bench -o FILE` writes one");
  }
  if (const uint64_t version = count_in(document, "version"); version != kVersion) {
    throw UsageError("it has format version {}, and this onnxmill-bench knows only version {}", version, kVersion);
  }
  Results results{.label = text_or_nothing_in(document, "label"),
                  .date = text_or_nothing_in(document, "date"),
                  .tool_version = text_or_nothing_in(document, "tool_version"),
                  .processor = text_or_nothing_in(document, "processor"),
                  .is_generated = text_or_nothing_in(document, "inputs") == "generated",
                  .repetitions = count_in(document, "repetitions"),
                  .pipelines = pipelines_in(document)};
  if (results.repetitions == 0) throw UsageError("`repetitions` must be 1 or more");
  const Json& entries = member_of(document, "benchmarks");
  if (!entries.is_array()) throw UsageError("`benchmarks` must be a list");
  std::set<BenchmarkName> names;
  for (const Json& entry : entries) {
    const BenchmarkName& name = results.benchmarks.emplace_back(read_benchmark(entry, results.repetitions)).name;
    if (!names.insert(name).second) throw UsageError("{} stands twice", name.text());
  }
  return results;
}

Results read_results(const std::filesystem::path& path) {
  const std::optional<std::string> text = read_file(path);
  if (!text) throw UsageError("cannot read {}: {}", path.string(), last_system_error());
  try {
    Results results = parse_results(*text);
    if (results.label.empty()) results.label = path.stem().string();
    return results;
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", path.string(), error.what());
  }
}

}  // namespace onnxmill::bench
