#include "report/merge_reports.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "report/json_report.h"
#include "report/totals.h"
#include "support/descriptor.h"
#include "support/error.h"

namespace onnxmill {
namespace {

using Json = nlohmann::json;

/// The default of `T` if the field is null, or absent as in the reports of earlier releases.
template <class T, class Result = T>
Result field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? Result() : Result(found->get<T>());
}

template <class Kinds>
auto kind_named(const Kinds& kinds, const Json& name) {
  for (const auto kind : kinds) {
    if (name_of(kind) == name.get_ref<const std::string&>()) return kind;
  }
  throw UsageError("unknown status {}", name.dump());
}

std::optional<ModelFigures> read_figures(const Json& entry, const char* nodes, const char* bytes,
                                         const char* operators) {
  if (entry.at(nodes).is_null()) return std::nullopt;
  return ModelFigures{.nodes = field<uint64_t>(entry, nodes),
                      .bytes = field<uint64_t>(entry, bytes),
                      .operators = field<decltype(ModelFigures::operators)>(entry, operators)};
}

std::optional<verify::Verdict> read_verdict(const Json& json) {
  if (json.is_null()) return std::nullopt;
  verify::Verdict verdict{.outcome = kind_named(kOutcomes, json.at("verdict")),
                          .reason = field<std::string>(json, "reason"),
                          .samples = field<size_t>(json, "samples"),
                          .pass = field<std::string>(json, "pass"),
                          .edge_cases = field<size_t>(json, "edge_cases"),
                          .runtime = field<std::string>(json, "runtime"),
                          .is_lossy = field<bool>(json, "lossy")};
  for (const Json& output : json.at("outputs")) {
    verdict.outputs.push_back({.name = field<std::string>(output, "name"),
                               .matches = field<bool>(output, "matches"),
                               .max_absolute_error = field<double>(output, "max_absolute_error"),
                               .max_relative_error = field<double>(output, "max_relative_error"),
                               .cosine_similarity = field<double>(output, "cosine_similarity"),
                               .relative_error = field<double, std::optional<double>>(output, "relative_error"),
                               .noise = field<double, std::optional<double>>(output, "noise"),
                               .top1_agreement = field<double, std::optional<double>>(output, "top1_agreement"),
                               .kl_divergence = field<double, std::optional<double>>(output, "kl_divergence")});
  }
  return verdict;
}

NodeLabel read_label(const Json& json) {
  return {field<std::string>(json, "operator"), field<std::string>(json, "name"), field<std::string>(json, "output"),
          field<std::string>(json, "graph")};
}

explain::Trail read_trail(const Json& json) {
  const Json& nodes = json.at("nodes");
  explain::Trail trail{.asked = field<size_t>(json, "asked"),
                       .unmatched = field<std::vector<std::string>>(json, "unmatched")};
  bool is_whole = trail.asked <= nodes.size();
  for (const Json& entry : nodes) {
    explain::FollowedNode& node = trail.nodes.emplace_back(read_label(entry.at("node")));
    if (!entry.at("in_output").is_null()) node.in_output = read_label(entry.at("in_output"));
    for (const Json& event : entry.at("events")) {
      node.events.push_back({.action = kind_named(explain::kActions, event.at("action")),
                             .detail = field<std::string>(event, "detail"),
                             .heirs = field<std::vector<size_t>>(event, "heirs"),
                             .stage = field<std::string>(event, "stage"),
                             .pass = field<std::string>(event, "pass"),
                             .pattern = field<std::string>(event, "pattern")});
      for (const Json& other : event.at("others")) node.events.back().others.push_back(read_label(other));
      for (const size_t heir : node.events.back().heirs) is_whole &= heir < nodes.size();
    }
  }
  if (!is_whole) throw UsageError("an explanation refers to a node that it does not list");
  return trail;
}

OutputResult read_output(const Json& entry) {
  OutputResult output{.input = entry.at("input").get<std::string>(),
                      .name = field<std::string>(entry, "name"),
                      .output = field<std::string>(entry, "output"),
                      .stage = field<std::string>(entry, "stage"),
                      .status = kind_named(kStatuses, entry.at("status")),
                      .error = field<std::string>(entry, "error"),
                      .warnings = field<std::vector<std::string>>(entry, "warnings"),
                      .verification = read_verdict(entry.at("verification")),
                      .reason = field<std::string>(entry, "reason"),
                      .before = read_figures(entry, "nodes_in", "bytes_in", "operators_in"),
                      .after = read_figures(entry, "nodes_out", "bytes_out", "operators_out"),
                      .seconds = field<double>(entry, "seconds")};
  for (const Json& pass : entry.at("passes")) {
    output.passes.push_back({.name = field<std::string>(pass, "name"),
                             .runs = field<size_t>(pass, "runs"),
                             .changes = field<size_t>(pass, "changes"),
                             .seconds = field<double>(pass, "seconds"),
                             .patterns = field<decltype(PassStatistics::patterns)>(pass, "patterns")});
  }
  if (entry.contains("explanation")) output.explanation = read_trail(entry.at("explanation"));
  return output;
}

RunResult read_report(std::istream& text) {
  RunResult run;
  std::string section;
  // Each entry is converted and dropped as soon as it is parsed, so that the whole tree never exists.
  const auto on_event = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) section = parsed.get<std::string>();
    if (depth == 1 && event == Json::parse_event_t::value && section == "version" && parsed != kReportVersion) {
      throw UsageError("its version is {}, and this onnxmill reads version {}", parsed.dump(), kReportVersion);
    }
    if (depth != 2 || event != Json::parse_event_t::object_end || section != "models") return true;
    run.outputs.push_back(read_output(parsed));
    return false;
  };
  const Json report = Json::parse(text, on_event);
  if (!report.contains("version") || !report.contains("summary") || report.at("models") != Json::array()) {
    throw UsageError("it needs `version`, `summary` and a list of `models`");
  }
  const Json& summary = report.at("summary");
  const auto extras = field<Json>(summary, "extra_files");
  run.extras = {.copied = field<size_t>(extras, "copied"),
                .up_to_date = field<size_t>(extras, "up_to_date"),
                .errors = field<std::vector<std::string>>(extras, "errors")};
  run.error = field<std::string>(summary, "error");
  run.seconds = field<double>(summary, "seconds");
  run.jobs = field<size_t>(summary, "jobs");
  return run;
}

RunResult read_report_file(const std::filesystem::path& file) {
  std::ifstream text(file);
  if (!text) throw UsageError("cannot read {}: {}", file.string(), last_system_error());
  std::string cause;
  try {
    return read_report(text);
  } catch (const std::ios_base::failure& error) {
    throw UsageError("cannot read {}: {}", file.string(), error.code().message());
  } catch (const Json::exception& error) {
    cause = error.what();
    cause.erase(0, cause.find("] ") + 2);  // The library's own code for it.
  } catch (const UsageError& error) {
    cause = error.what();
  }
  throw UsageError("{} is not a report that `run --report` wrote: {}", file.string(), cause);
}

}  // namespace

RunResult merge_reports(std::span<const std::filesystem::path> files) {
  RunResult merged{.jobs = 0};
  std::map<std::tuple<std::string, std::string, std::string>, size_t> places;
  for (const std::filesystem::path& file : files) {
    RunResult run = read_report_file(file);
    for (OutputResult& output : run.outputs) {
      const auto [place, is_new] = places.try_emplace({output.input, output.stage, output.output}, places.size());
      if (is_new) merged.outputs.emplace_back();
      merged.outputs[place->second] = std::move(output);
    }
    merged.extras.copied += run.extras.copied;
    merged.extras.up_to_date += run.extras.up_to_date;
    merged.extras.errors.append_range(run.extras.errors);
    if (!run.error.empty()) merged.error += (merged.error.empty() ? "" : "; ") + run.error;
    merged.seconds = std::max(merged.seconds, run.seconds);
    merged.jobs += run.jobs;
  }
  std::ranges::stable_sort(merged.outputs, {}, &OutputResult::input);
  return merged;
}

}  // namespace onnxmill
