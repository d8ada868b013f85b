#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/terminal.h"

namespace onnxmill {

/// Text in aligned columns.
class Table {
 public:
  enum class Align : uint8_t { Left, Right };

  struct Column {
    std::string_view heading;
    Align align = Align::Left;
  };

  struct Cell {
    std::string text;
    Colour colour = Colour::Plain;
  };

  /// There is a row of headings if any column has one.
  explicit Table(std::vector<Column> columns);

  /// Makes the texts printable. A row may be short.
  void add_row(std::vector<Cell> cells);

  /// Leaves out the columns that have nothing below their heading.
  std::string render(const Terminal& terminal, size_t indent = 0) const;

 private:
  std::vector<Column> columns_;
  std::vector<size_t> widths_;  ///< Of the rows, without the headings.
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace onnxmill
