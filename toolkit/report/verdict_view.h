#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/table.h"
#include "report/terminal.h"
#include "verify/verdict.h"

namespace onnxmill {

Colour colour_of(verify::Outcome outcome);

/// The figures that tell how much a conversion lost, and the worst of each over these outputs.
std::vector<Table::Column> loss_columns();
std::vector<Table::Cell> loss_cells(std::span<const verify::OutputFigures> outputs);

/// What `onnxmill verify` prints: each output's figures, then the verdict.
std::string describe_verdict(const verify::Verdict& verdict, const Terminal& terminal);

}  // namespace onnxmill
