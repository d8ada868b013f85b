// A kernel checks its operands, works out the type and shape of its results, and leaves the rest to a recipe.
// It refuses whatever could fail later, and whatever the standard leaves open or ONNX Runtime does otherwise.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>

#include "eval/call.h"

namespace onnxmill::eval {

/// May give fewer or more results than the call has outputs.
using Kernel = Data (*)(const Call&);

class KernelTable {
 public:
  void add(Op op, Kernel kernel) { kernels_[static_cast<size_t>(op)] = kernel; }
  void add(std::initializer_list<Op> ops, Kernel kernel) {
    for (const Op op : ops) add(op, kernel);
  }
  /// Null if there is none.
  Kernel find(Op op) const { return kernels_[static_cast<size_t>(op)]; }

 private:
  std::array<Kernel, kOpCount> kernels_{};
};

// One for each file in kernels/.
#define ONNXMILL_KERNELS(family) void add_##family##_kernels(KernelTable& table);
#include "eval/kernels.def"
#undef ONNXMILL_KERNELS

bool has_kernel(Op op);

/// Checks the call against its signature and runs its kernel, or else its function body. Gives an entry per output.
Data run(const Call& call);

}  // namespace onnxmill::eval
