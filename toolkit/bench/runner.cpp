#include "bench/runner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <ranges>

#include "bench/calibration.h"
#include "bench/result_file.h"
#include "bench/timing.h"
#include "support/error.h"
#include "support/parallel.h"

namespace onnxmill::bench {
namespace {

std::vector<BenchmarkName> names_of(const Workload& workload) {
  std::vector<BenchmarkName> names;
  names.reserve(workload.share_subjects.size() + 1);
  for (const std::string& subject : workload.share_subjects) names.push_back({subject, workload.name.input});
  names.push_back(workload.name);
  return names;
}

/// One repetition of the workload and of its shares. Only the first needs to count bytes.
std::vector<Benchmark> measure(const Workload& workload, bool warms_up, bool counts_bytes) {
  const Trial trial = workload.prepare();
  if (warms_up) time_trial(trial, 1);  // Lazy set-up and cold code fall in this run.
  const double calibration_before = calibrate();
  const auto [seconds, outcome] = time_trial(trial, workload.iterations);
  const double calibration = std::sqrt(calibration_before * calibrate());
  const uint64_t bytes = counts_bytes ? trial.count_bytes() : 0;

  const auto sample = [&](double time) { return std::vector<Sample>{{std::max(time, 1e-9), calibration}}; };
  std::vector<Benchmark> measured;
  measured.push_back({workload.name,
                      {outcome.nodes_in, bytes, outcome.nodes_out, outcome.changes, outcome.patterns},
                      sample(seconds)});
  for (const PassShare& share : outcome.shares) {
    measured.push_back(
        {{share.subject, workload.name.input},
         {.nodes_in = outcome.nodes_in, .bytes_in = bytes, .changes = share.changes, .patterns = share.patterns},
         sample(share.seconds)});
  }
  return measured;
}

/// Runs in the child.
Results measure_all(std::span<const Workload* const> workloads, bool is_first_repetition) {
  Results results;
  std::string_view warm_subject;
  for (const Workload* workload : workloads) {
    const bool warms_up = std::exchange(warm_subject, workload->name.subject) != workload->name.subject;
    try {
      results.benchmarks.append_range(measure(*workload, warms_up, is_first_repetition));
    } catch (const std::exception& error) {
      const bool declined = workload->may_decline && is_first_repetition && dynamic_cast<const ModelError*>(&error);
      if (!declined) results.benchmarks.push_back({.name = workload->name, .error = error.what()});
    }
  }
  return results;
}

Benchmark measure_whole(const Workload& workload, size_t repetitions) {
  try {
    return workload.measure_whole(repetitions);
  } catch (const std::exception& error) {
    return {.name = workload.name, .error = error.what()};
  }
}

class Runner {
 public:
  Runner(const Schedule& schedule, const Delegate& delegate) : schedule_(schedule), delegate_(delegate) {}

  /// Runs the groups of these indices in one process; if that dies, each in one of its own.
  void run(std::span<const size_t> groups, bool is_first_repetition) {
    Assignment assignment{.is_first_repetition = is_first_repetition};
    for (const size_t group : groups) {
      for (const auto& [index, workload] : std::views::enumerate(schedule_.groups[group])) {
        if (is_first_repetition ? std::ranges::any_of(names_of(workload), schedule_.is_wanted) : works(workload)) {
          assignment.workloads.emplace_back(group, index);
        }
      }
    }
    if (assignment.workloads.empty()) return;
    const auto answer = delegate_(assignment);
    if (answer) {
      Results results = parse_results(*answer);
      for (Benchmark& benchmark : results.benchmarks) add(std::move(benchmark));
    } else if (groups.size() > 1) {
      for (const size_t& group : groups) run({&group, 1}, is_first_repetition);
    } else {
      for (const auto& [group, index] : assignment.workloads)
        add({.name = schedule_.groups[group][index].name, .error = answer.error()});
    }
  }

  /// A failure is reported even if it was only its shares that were wanted.
  std::vector<Benchmark> finish() {
    std::vector<Benchmark> benchmarks;
    for (const Group& group : schedule_.groups) {
      for (const Workload& workload : group) {
        for (const BenchmarkName& name : names_of(workload)) {
          const auto found = found_.find(name);
          if (found == found_.end()) continue;
          const bool is_complete = found->second.samples.size() == schedule_.repetitions;
          if (found->second.failed() || (is_complete && schedule_.is_wanted(name))) benchmarks.push_back(found->second);
        }
      }
    }
    return benchmarks;
  }

 private:
  bool works(const Workload& workload) const {
    const auto found = found_.find(workload.name);
    return found != found_.end() && !found->second.failed();
  }

  void add(Benchmark benchmark) {
    const auto found = found_.find(benchmark.name);
    if (found != found_.end() && !benchmark.failed()) {
      found->second.samples.push_back(benchmark.samples.front());
    } else {
      const BenchmarkName name = benchmark.name;
      found_[name] = std::move(benchmark);
    }
  }

  const Schedule& schedule_;
  const Delegate& delegate_;
  std::map<BenchmarkName, Benchmark> found_;
};

}  // namespace

std::vector<BenchmarkName> wanted_names(const Schedule& schedule) {
  std::vector<BenchmarkName> names;
  for (const Group& group : schedule.groups) {
    for (const Workload& workload : group) {
      std::ranges::copy_if(names_of(workload), std::back_inserter(names), schedule.is_wanted);
    }
  }
  return names;
}

std::string carry_out(const Schedule& schedule, const Assignment& assignment) {
  std::vector<const Workload*> workloads;
  workloads.reserve(assignment.workloads.size());
  for (const auto& [group, index] : assignment.workloads) workloads.push_back(&schedule.groups.at(group).at(index));
  Results results;
  // With one thread, that thread's CPU time is all there is.
  with_threads(1, [&] {
    if (workloads.front()->measure_whole) {
      results = {.repetitions = schedule.repetitions,
                 .benchmarks = {measure_whole(*workloads.front(), schedule.repetitions)}};
    } else {
      results = measure_all(workloads, assignment.is_first_repetition);
    }
  });
  return results_json(results);
}

std::vector<Benchmark> run_schedule(const Schedule& schedule, const Delegate& delegate,
                                    const std::function<void(const std::string&)>& on_step) {
  Runner runner(schedule, delegate);
  std::vector<size_t> order;
  std::vector<size_t> whole;
  for (const auto& [index, group] : std::views::enumerate(schedule.groups))
    (group.front().measure_whole ? whole : order).push_back(index);
  std::mt19937 random(std::random_device{}());
  for (size_t repetition = 1; repetition <= schedule.repetitions; ++repetition) {
    on_step(fmt::format("Repetition {} of {}", repetition, schedule.repetitions));
    std::ranges::shuffle(order, random);
    runner.run(order, repetition == 1);
  }
  for (const size_t& group : whole) {
    on_step(schedule.groups[group].front().name.text());
    runner.run({&group, 1}, true);
  }
  return runner.finish();
}

}  // namespace onnxmill::bench
