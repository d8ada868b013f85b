#include "report/json_report.h"

#include <cmath>

#include "report/explanation_view.h"
#include "report/totals.h"
#include "support/version.h"

namespace onnxmill {
namespace {

/// To the microsecond; more digits would only be noise.
double rounded(double seconds) { return std::round(seconds * 1e6) / 1e6; }

void write_summary(JsonWriter& json, const RunResult& run) {
  const Totals totals(run);
  json.begin_object().field("models", totals.models).field("outputs", run.outputs.size());
  for (const Status status : kStatuses) json.field(name_of(status), totals.count(status));
  json.field("warnings", totals.warnings);
  json.field("nodes_in", totals.nodes_in).field("nodes_out", totals.nodes_out);
  json.field("bytes_in", totals.bytes_in).field("bytes_out", totals.bytes_out);
  json.field("seconds", rounded(run.seconds)).field("jobs", run.jobs);

  json.key("verification").begin_object();
  json.field("passed", totals.count(verify::Outcome::Passed)).field("failed", totals.count(verify::Outcome::Failed));
  json.field("not_verified", totals.count(verify::Outcome::NotVerified)).end();

  json.key("extra_files").begin_object();
  json.field("copied", run.extras.copied).field("up_to_date", run.extras.up_to_date);
  json.field("errors", run.extras.errors).end();
  json.text_or_null("error", run.error);
  json.end();
}

void write_figures(JsonWriter& json, const OutputResult& output) {
  const auto& before = output.before;
  const auto& after = output.after;
  before ? json.field("nodes_in", before->nodes) : json.key("nodes_in").null();
  after ? json.field("nodes_out", after->nodes) : json.key("nodes_out").null();
  before ? json.field("bytes_in", before->bytes) : json.key("bytes_in").null();
  after ? json.field("bytes_out", after->bytes) : json.key("bytes_out").null();
  json.field("seconds", rounded(output.seconds));
  before ? json.key("operators_in").entries(before->operators) : json.key("operators_in").null();
  after ? json.key("operators_out").entries(after->operators) : json.key("operators_out").null();
}

void write_pass(JsonWriter& json, const PassStatistics& pass) {
  json.begin_object().field("name", pass.name).field("runs", pass.runs).field("changes", pass.changes);
  json.field("seconds", rounded(pass.seconds));
  if (!pass.patterns.empty()) json.key("patterns").entries(pass.patterns);
  if (!pass.declined.empty()) json.field("declined", std::vector(std::from_range, pass.declined));
  if (!pass.spared.empty()) {
    json.key("spared").begin_list();
    for (const auto& [weight, node, form, reason] : pass.spared) {
      json.begin_object().field("weight", weight).field("node", node).field("form", form).field("reason", reason).end();
    }
    json.end();
  }
  json.end();
}

void write_output(JsonWriter& json, const OutputResult& output) {
  json.begin_object().field("input", output.input).field("name", output.name).field("output", output.output);
  json.field("stage", output.stage).field("status", name_of(output.status));
  json.text_or_null("reason", output.reason);
  json.text_or_null("error", output.error);
  json.field("warnings", output.warnings).key("verification");
  output.verification ? write_verdict(json, *output.verification) : void(json.null());
  write_figures(json, output);
  json.key("passes").list(output.passes, write_pass);
  if (output.explanation) write_trail(json.key("explanation"), *output.explanation);
  json.end();
}

}  // namespace

void write_verdict(JsonWriter& json, const verify::Verdict& verdict) {
  json.begin_object().field("verdict", name_of(verdict.outcome));
  json.text_or_null("reason", verdict.reason);
  json.text_or_null("pass", verdict.pass);
  json.text_or_null("runtime", verdict.runtime);
  json.field("lossy", verdict.is_lossy).field("samples", verdict.samples);
  json.field("edge_cases", verdict.edge_cases).key("outputs").begin_list();
  for (const verify::OutputFigures& output : verdict.outputs) {
    json.begin_object().field("name", output.name).field("matches", output.matches);
    json.field("max_absolute_error", output.max_absolute_error).field("max_relative_error", output.max_relative_error);
    json.field("cosine_similarity", output.cosine_similarity).field("relative_error", output.relative_error);
    json.field("noise", output.noise).field("top1_agreement", output.top1_agreement);
    json.field("kl_divergence", output.kl_divergence).end();
  }
  json.end().end();
}

void write_report(AtomicFile& file, const RunResult& run, size_t spread_depth) {
  JsonWriter json(spread_depth);
  json.begin_object().field("version", kReportVersion).field("tool_version", tool_version());
  write_summary(json.key("summary"), run);
  json.key("models").begin_list();
  for (const OutputResult& output : run.outputs) {
    write_output(json, output);
    file.write(json.take());
  }
  file.write(json.end().end().take());
}

void write_json_report(const std::filesystem::path& path, const RunResult& run) {
  AtomicFile file(path);
  write_report(file, run, /*spread_depth=*/3);
  file.commit();
}

}  // namespace onnxmill
