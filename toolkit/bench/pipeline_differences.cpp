#include "bench/pipeline_differences.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

namespace onnxmill::bench {
namespace {

using PassNames = std::set<std::string>;

/// Such as "lost a, b and gained c"; empty if the two are equal.
std::string lost_and_gained(const PassNames& before, const PassNames& after) {
  std::vector<std::string> clauses;
  const auto add = [&](std::string_view verb, const PassNames& these, const PassNames& those) {
    std::vector<std::string> names;
    std::ranges::set_difference(these, those, std::back_inserter(names));
    if (!names.empty()) clauses.push_back(fmt::format("{} {}", verb, fmt::join(names, ", ")));
  };
  add("lost", before, after);
  add("gained", after, before);
  return fmt::to_string(fmt::join(clauses, " and "));
}

/// Empty if there is none.
std::string difference_of(const PipelineIdentity& base, const PipelineIdentity& now) {
  if (base.fingerprint == now.fingerprint) return "";
  const std::string name =
      base.subject == now.subject ? now.subject : fmt::format("{}, in place of {},", now.subject, base.subject);
  const std::string passes = lost_and_gained({std::from_range, base.passes}, {std::from_range, now.passes});
  return fmt::format("{} has {}", name,
                     passes.empty() ? "the same passes, but another order, option, file or target" : passes);
}

/// Where a file does not describe its pipeline, a pass that is a share in one run and alone in the other still tells.
std::string difference_in_shares(const Results& base, const Results& now) {
  std::map<BenchmarkName, bool> was_share;
  for (const Benchmark& benchmark : base.benchmarks) {
    if (!benchmark.failed()) was_share[benchmark.name] = benchmark.is_share();
  }
  PassNames before;
  PassNames after;
  for (const Benchmark& benchmark : now.benchmarks) {
    const auto twin = was_share.find(benchmark.name);
    if (benchmark.failed() || twin == was_share.end() || twin->second == benchmark.is_share()) continue;
    (twin->second ? before : after).insert(benchmark.name.subject.substr(kPassPrefix.size()));
  }
  const std::string passes = lost_and_gained(before, after);
  return passes.empty() ? "" : "the new one has " + passes;
}

}  // namespace

std::vector<std::string> pipeline_differences(const Results& base, const Results& now) {
  std::vector<std::string> differences;
  const bool have_one_each = base.pipelines.size() == 1 && now.pipelines.size() == 1;
  for (const PipelineIdentity& before : base.pipelines) {
    for (const PipelineIdentity& after : now.pipelines) {
      if (have_one_each || before.subject == after.subject) differences.push_back(difference_of(before, after));
    }
  }
  if (base.pipelines.empty() || now.pipelines.empty()) differences.push_back(difference_in_shares(base, now));
  std::erase(differences, "");
  return differences;
}

}  // namespace onnxmill::bench
