#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "batch/results.h"
#include "report/json_writer.h"

namespace onnxmill {

/// Fields may be added within a version; none changes its meaning or goes.
inline constexpr int kReportVersion = 1;

/// What `--report` writes.
std::string json_report(const RunResult& run);
void write_report(JsonWriter& json, const RunResult& run);

/// As the report's `verification` field.
void write_verdict(JsonWriter& json, const verify::Verdict& verdict);

/// Reads reports as if of one run on several machines at once. Of two entries for one output, the later stays.
/// Throws UsageError.
RunResult merge_reports(std::span<const std::filesystem::path> files);

}  // namespace onnxmill
