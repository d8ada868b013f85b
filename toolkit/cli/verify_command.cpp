#include <algorithm>

#include "batch/signals.h"
#include "cli/command.h"
#include "io/load.h"
#include "pipeline/option_values.h"
#include "report/json_report.h"
#include "report/verdict_view.h"
#include "support/error.h"
#include "verify/verifier.h"

namespace onnxmill {
namespace {

class VerifyCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("A", "", store_in(request_.original), "The original model.", Count::One);
    flags.option("B", "", store_in(candidate_), "The model that should give the same results.", Count::One);

    flags.group("Inputs");
    flags.option("--data", "PATH", add_to_list("data"),
                 "Your own inputs: an .npz file or a test_data_set folder (default: those beside A).", Count::Any);
    flags.option("--size", "AXIS=N,...", add_to_map("sizes"),
                 "The sizes to try for a dynamic axis, by its name or as INPUT:AXIS.", Count::Any);
    flags.option("--range", "INPUT=LOW,HIGH", add_to_map("ranges"), "The values to generate for an input.", Count::Any);
    declare_number(flags, "samples", "N");
    declare_number(flags, "seed", "N");

    flags.group("Comparison");
    for (const char* limit : {"max_error", "min_cosine", "min_top1", "max_kl"}) declare_number(flags, limit, "X");
    declare_number(flags, "rtol", "X");
    declare_number(flags, "atol", "X");
    flags.option(
        "--allow", "CHANGE", [this](const std::string& change) { allow(change); },
        "Accept a change of interface: shapes, names, precision, or extent (B is a part of A).", Count::Any);
    flags.flag("--json", as_json_, "Print the verdict as one JSON object.");

    flags.group("Runtime");
    flags.option(
        "--runtime", "LIBRARY", [this](const std::string& path) { options_.values["runtime"] = path; },
        "Your own libonnxruntime.so, in place of the one that comes with onnxmill.");
    flags.option("--custom-ops", "LIBRARY", add_to_list("custom_ops"), "A custom-operator library.", Count::Any);
    declare_number(flags, "timeout", "SECONDS");
    flags.option("--trust", "PATH", append_to(trusted_),
                 "Accept this file, or those in this directory, as external data wherever its symlink leads.",
                 Count::Any);
    flags.footer("The exit status is 0 if the verdict is `passed`, and 1 if it is `failed` or `not verified`.");
  }

  int run() override {
    const SignalWatch signals;
    request_.settings = verify::settings_from(options_);
    request_.load.trusted_files = trusted_files(trusted_);
    for (const auto& path : {request_.original, candidate_}) {
      std::error_code error;
      if (std::filesystem::is_regular_file(path, error)) continue;
      throw UsageError("cannot read {}: {}", path.string(), error ? error.message() : "it is not a regular file");
    }
    runtime::WorkerPool workers;
    workers.check(request_.settings.session.runtime);
    try {
      verify::Verifier verifier(workers, request_, signals.token());
      verifier.check_names();
      verify::Verdict verdict = verifier.verify(candidate_, effects_);
      if (verdict.outcome == verify::Outcome::Failed && verdict.changes_precision && !effects_.precision) {
        verdict.reason += "; the models differ in precision, which --allow precision accepts";
      }
      show(verdict);
      return verdict.outcome == verify::Outcome::Passed ? kExitSuccess : kExitModelFailed;
    } catch (const Cancelled&) {
      return signals.exit_status();
    }
  }

 private:
  using Count = Flags::Count;

  void declare_number(Flags& flags, const std::string& key, std::string value_name) {
    const OptionSpec& spec = *std::ranges::find(specs_, key, &OptionSpec::name);
    std::string flag = "--" + key;
    std::ranges::replace(flag, '_', '-');
    const auto receive = [this, key, flag, &spec](const std::string& text) {
      options_.values[key] = read_option(Yaml::scalar(text, flag), spec);
    };
    flags.option(flag, std::move(value_name), receive, std::string(spec.summary));
  }

  Flags::Receiver add_to_list(const std::string& key) { return append_to(options_.values[key].emplace<TextList>()); }

  Flags::Receiver add_to_map(const std::string& key) {
    return [&map = options_.values[key].emplace<TextMap>()](const std::string& text) {
      const size_t equals = text.rfind('=');
      if (equals == std::string::npos) throw UsageError(R"("{}" has no = between the name and the numbers)", text);
      map[text.substr(0, equals)] = text.substr(equals + 1);
    };
  }

  void allow(const std::string& change) {
    const std::map<std::string_view, bool*> changes{{"shapes", &effects_.shapes},
                                                    {"names", &effects_.names},
                                                    {"precision", &effects_.precision},
                                                    {"extent", &effects_.extent}};
    const auto found = changes.find(change);
    if (found == changes.end()) throw UsageError(R"("{}" is not shapes, names, precision or extent)", change);
    *found->second = true;
  }

  void show(const verify::Verdict& verdict) const {
    const Terminal out = Terminal::out();
    JsonWriter json(/*spread_depth=*/3);
    write_verdict(json.begin_object().field("version", kReportVersion).key("verification"), verdict);
    out.write(as_json_ ? json.end().take() : describe_verdict(verdict, out));
  }

  std::vector<OptionSpec> specs_ = verify::setting_specs();
  Options options_;
  verify::Request request_;
  std::filesystem::path candidate_;
  Effects effects_;
  std::vector<std::filesystem::path> trusted_;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace onnxmill
