// Before: Gather(E, i),  MatMul(x, H)             where H holds E transposed
// After:  Gather(E, i),  MatMul(x, Transpose(E))
//
// Looks only at embedding tables and the factors of MatMul, since comparing two weights means reading both.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "passes/weights/weight.h"
#include "support/parallel.h"

namespace onnxmill::passes {
namespace {

/// Bounds the work on a model with many tables of one shape.
constexpr size_t kMaxTablesOfOneShape = 4;

bool is_transpose_of(const Tensor& matrix, const Tensor& table) {
  const auto line = [](const Tensor& tensor, int64_t axis) {
    return eval::apply(Op::Gather, {tensor, Tensor::scalar(int64_t{0})}, {{"axis", axis}});
  };
  // Most pairs differ in the first row of the one and the first column of the other.
  const auto column = line(matrix, 1);
  const auto row = line(table, 0);
  if (column && row && !column->identical_to(*row)) return false;
  const auto transposed = transpose_weight(table);
  if (!transposed || matrix.type() != table.type()) return false;
  const Pieces pieces(*transposed);
  const Tensor::Reader read = matrix.open();
  std::atomic<bool> differs = false;
  for_each_index(pieces.size(), [&](size_t index) {
    const Bytes piece = differs ? Bytes() : pieces[index];
    for (size_t done = 0; done < piece.size(); done += Tensor::kPieceBytes) {
      const size_t size = std::min<size_t>(Tensor::kPieceBytes, piece.size() - done);
      if (std::memcmp(&piece[done], read(pieces.offset(index) + done, size).data(), size) != 0) differs = true;
    }
  });
  return !differs;
}

std::optional<Tensor> matrix_of(const Value* value) {
  auto tensor = constant_of(value);
  const bool suits = tensor && tensor->rank() == 2 && tensor->count() > 0 && is_floating(tensor->type());
  return suits && bit_width(tensor->type()) >= 8 ? tensor : std::nullopt;
}

void tie(PassContext& context) {
  std::map<Ints, std::vector<Value*>> tables;
  for_each_node(context.model().graph(), [&](const Node& node) {
    const auto table = node.is(Op::Gather) ? matrix_of(node.input(0)) : std::nullopt;
    if (!table) return;
    std::vector<Value*>& alike = tables[{table->dims()[1], table->dims()[0]}];
    if (alike.size() < kMaxTablesOfOneShape && !std::ranges::contains(alike, node.input(0)))
      alike.push_back(node.input(0));
  });
  const auto read_the_table = [&](Node& product, Rewriter& rewriter) -> bool {
    const auto matrix = matrix_of(product.input(1));
    if (!matrix || !tables.contains(matrix->dims())) return false;
    for (Value* table : tables[matrix->dims()]) {
      if (table == product.input(1) || table->is_erased() || !is_available_at(*table, product)) continue;
      if (!is_transpose_of(*matrix, *constant_of(table))) continue;
      rewriter.set_input(product, 1, rewriter.emit(Op::Transpose, {table}));
      return true;
    }
    return rewriter.decline("no embedding table in scope holds the same numbers");
  };
  context.apply({{{"tied_embedding", {Op::MatMul}, read_the_table}}});
}

}  // namespace

PassRecord tie_weights() {
  return {
      .summary = "Stores an embedding table once, where an exporter has also stored it transposed.",
      .details =
          "Language models use one matrix for their embedding and for their last layer. The last layer then reads a "
          "Transpose of the table, which runtimes fold when they load the model. This pass has to read both copies in "
          "full, so it is not part of `default`. Put it first, before other passes change one of the copies.",
      .example = R"(g (int64[N] ids) => (float[N,3] y)
<float[3,2] table = {1, 2, 3, 4, 5, 6}, float[2,3] head = {1, 3, 5, 2, 4, 6}> {
  x = Gather(table, ids)
  y = MatMul(x, head)
})",
      .create = [](const Options& /*options*/) { return tie; },
  };
}

}  // namespace onnxmill::passes
