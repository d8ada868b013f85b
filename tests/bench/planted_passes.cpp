// onnxmill-bench, whose passes have the faults that these environment variables ask for.
//
//   PLANT_SLOW=NAME    That pass takes 30% longer; `all` means every pass.
//   PLANT_CRASH=NAME   That pass kills its process.
//   PLANT_IDLE=NAME    That pass does nothing.
//   PLANT_NEW=1        There is one more pass, cancel_negations.
#include <csignal>
#include <cstdlib>

#include "bench/cpu_clock.h"
#include "bench/program.h"
#include "rewrite/match.h"

namespace onnxmill {
namespace {

bool is_asked_for(const char* variable, std::string_view name) {
  const char* value = std::getenv(variable);
  return value && (value == name || value == std::string_view("all"));
}

Pass slowed(Pass pass) {
  return [pass = std::move(pass)](PassContext& context) {
    const double start = bench::cpu_seconds();
    pass(context);
    const double end = start + (1.3 * (bench::cpu_seconds() - start));
    while (bench::cpu_seconds() < end) {
    }
  };
}

PassRecord planted(PassRecord record) {
  if (is_asked_for("PLANT_SLOW", record.name)) {
    record.create = [create = record.create](const Options& options) { return slowed(create(options)); };
  } else if (is_asked_for("PLANT_CRASH", record.name)) {
    record.create = [](const Options&) -> Pass { return [](PassContext&) { std::raise(SIGKILL); }; };
  } else if (is_asked_for("PLANT_IDLE", record.name)) {
    record.create = from_patterns({});
  }
  return record;
}

PassRecord cancel_negations() {
  const auto cancel = [](Node& node, Rewriter& rewriter) {
    const Node* inner = producer(node.input(0), Op::Neg);
    if (inner) rewriter.replace(node.output(), inner->input(0));
    return inner != nullptr;
  };
  return {.name = "cancel_negations",
          .example = "g (float x) => (float y) { a = Neg(x)  b = Neg(a)  c = Abs(b)  y = Exp(c) }",
          .create = from_patterns({{"cancel_negations", {Op::Neg}, cancel}})};
}

PassRegistry planted_passes() {
  PassRegistry passes;
  for (const PassRecord& record : builtin_passes().records()) passes.add(planted(record));
  if (is_asked_for("PLANT_NEW", "1")) passes.add(cancel_negations());
  return passes;
}

}  // namespace
}  // namespace onnxmill

int main(int argc, char** argv) { return onnxmill::bench::bench_main(argc, argv, onnxmill::planted_passes()); }
