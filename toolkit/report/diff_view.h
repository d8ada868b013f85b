// What `onnxmill diff` says about two models, or about two directories of them.
#pragma once

#include <string>
#include <vector>

#include "diff/diff.h"
#include "io/load.h"
#include "report/json_writer.h"
#include "report/table.h"
#include "report/terminal.h"

namespace onnxmill {

inline constexpr int kDiffVersion = 1;

struct ComparedModels {
  LoadedModel a;
  LoadedModel b;
  diff::ModelDiff differences;
};

/// Long lists are cut unless `shows_all`.
std::string describe_diff(const ComparedModels& compared, bool shows_all, const Terminal& terminal);
/// Adds to the object that is open.
void write_diff_fields(JsonWriter& json, const ComparedModels& compared);

/// A table with one row for each pair of models, and such a row.
Table diff_overview();
std::vector<Table::Cell> overview_row(std::string name, const ComparedModels& compared);
/// For a model that could not be compared.
std::vector<Table::Cell> overview_row(std::string name, std::string why);

}  // namespace onnxmill
