// Which outputs have to be made.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "batch/job.h"
#include "batch/record.h"
#include "batch/run_context.h"

namespace onnxmill {

/// Decides what each task must do and why, and fills in the results of those that are up to date.
/// It opens no file. Different jobs may be assessed at once.
void assess(Job& job, const RunContext& context);

void report_up_to_date(OutputResult& result, const Record& record);

/// Notes in the record how an output that has just been committed is to be recognized.
void stamp_output(Record& record, const std::filesystem::path& output, Durability durability);

/// The data and operator libraries that verifying the task's output reads.
std::vector<std::filesystem::path> verification_files_of(const Job& job, const Task& task);

bool is_up_to_date(const ExtraJob& extra, const RunContext& context);

/// How a Record names the side files of a model, and the files that verification reads.
StampedFile stamped_side_file(const InputFile& side_file, const std::filesystem::path& model);
std::vector<StampedFile> stamped_verification_files(std::span<const std::filesystem::path> files);

}  // namespace onnxmill
