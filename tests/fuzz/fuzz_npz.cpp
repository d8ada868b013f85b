// Reads an archive of verification data. An archive's checksums would keep mutations from ever reaching the arrays in
// it, so a bare array is taken too.
#include "harness.h"
#include "io/text.h"
#include "runtime/npy.h"
#include "runtime/tensors.h"
#include "runtime/user_data.h"
#include "support/error.h"

namespace onnxmill::fuzz {
namespace {

void read_array(std::string_view bytes) {
  const runtime::Datum datum = runtime::parse_npy(bytes);
  require(runtime::to_datum(runtime::to_tensor(datum)) == datum, "the array changes on its way through a tensor");
  for (const ElementType type : {ElementType::Float16, ElementType::Int64, ElementType::UInt8, ElementType::Bool}) {
    runtime::describe(runtime::converted(datum, type));
  }
}

void read_archive(std::string_view bytes) {
  static const Scratch scratch;
  static const auto model = parse_model(R"(<ir_version: 10, opset_import: ["" : 21]>
      g (float[] x, optional(int64[N]) n, optional(string[]) s) => (float[] y) { y = Neg(x) })");
  const auto path = scratch.write("inputs.npz", bytes);
  if (const auto inputs = runtime::read_inputs({path, {path}}, model->graph())) runtime::describe(*inputs);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes = as_text(data, size);
  try {
    bytes.starts_with("\x93N") ? read_array(bytes) : read_archive(bytes);
  } catch (const ModelError&) {
    return 0;
  }
  return 0;
}

}  // namespace onnxmill::fuzz
