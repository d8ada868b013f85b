#include "report/table.h"

#include <algorithm>

#include <utility>
#include "support/text.h"

namespace onnxmill {

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {}

void Table::add_row(std::vector<Cell> cells) {
  cells.resize(columns_.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i].text = printable(cells[i].text);
    widths_[i] = std::max(widths_[i], display_width(cells[i].text));
  }
  rows_.push_back(std::move(cells));
}

std::string Table::render(const Terminal& terminal, size_t indent) const {
  constexpr size_t kGutter = 2;
  std::string text;
  const auto render_row = [&](const std::vector<Cell>& cells) {
    size_t owed_spaces = indent;  // Paid only before text, so that no line ends in spaces.
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths_[i] == 0) continue;
      const size_t padding = std::max(widths_[i], columns_[i].heading.size()) - display_width(cells[i].text);
      const size_t leading = columns_[i].align == Align::Right ? padding : 0;
      owed_spaces += leading;
      if (!cells[i].text.empty()) {
        text.append(std::exchange(owed_spaces, 0), ' ').append(terminal.paint(cells[i].text, cells[i].colour));
      }
      owed_spaces += padding - leading + kGutter;
    }
    text += '\n';
  };

  if (!rows_.empty() && std::ranges::any_of(columns_, [](const Column& column) { return !column.heading.empty(); })) {
    std::vector<Cell> headings;
    headings.reserve(columns_.size());
    for (const Column& column : columns_) headings.push_back({std::string(column.heading), Colour::Bold});
    render_row(headings);
  }
  for (const std::vector<Cell>& row : rows_) render_row(row);
  return text;
}

}  // namespace onnxmill
