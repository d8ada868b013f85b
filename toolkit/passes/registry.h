#pragma once

#include <memory>
#include <ranges>
#include <string_view>
#include <vector>

#include "passes/pass.h"

namespace onnxmill {

/// The passes that a pipeline can name. Copies share their records, so a record lives as long as any copy does.
class PassRegistry {
 public:
  /// Appends the pass, or puts it in the place of the one that has its name.
  void add(PassRecord record);
  /// Null if there is no such pass.
  const PassRecord* find(std::string_view name) const;

  auto records() const {
    return records_ | std::views::transform([](const auto& record) -> const PassRecord& { return *record; });
  }

 private:
  std::vector<std::shared_ptr<const PassRecord>> records_;
};

/// Those of `passes.def`, in its order.
const PassRegistry& builtin_passes();

}  // namespace onnxmill
