#pragma once

#include <memory>

#include "bench/comparison.h"
#include "cli/command.h"

namespace onnxmill::bench {

std::unique_ptr<Command> make_run_command(const PassRegistry& passes);
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_chart_command();

/// `--threshold PERCENT`, which sets a fraction.
void declare_threshold(Flags& flags, double& threshold);

/// Prints the comparison, and gives the exit status. Throws UsageError if there is nothing to compare.
int report_comparison(const Results& base, const Results& now, double threshold, bool verbose);

}  // namespace onnxmill::bench
