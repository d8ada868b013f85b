// A custom-operator library for ONNX Runtime. `example.Double` doubles, and `example.Drift` adds more on each run.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <span>

namespace {

struct Kernel {
  bool drifts = false;
  float offset = 0;

  void Compute(OrtKernelContext* raw_context) {  // NOLINT(readability-identifier-naming): the runtime's name.
    const Ort::KernelContext context(raw_context);
    const auto input = context.GetInput(0);
    const auto info = input.GetTensorTypeAndShapeInfo();
    const std::span x(input.GetTensorData<float>(), info.GetElementCount());
    const std::span y(context.GetOutput(0, info.GetShape()).GetTensorMutableData<float>(), x.size());
    for (size_t i = 0; i < x.size(); ++i) y[i] = drifts ? x[i] + offset : 2 * x[i];
    ++offset;
  }
};

// NOLINTBEGIN(readability-identifier-naming): the runtime's names.
struct Operator : Ort::CustomOpBase<Operator, Kernel> {
  explicit Operator(bool should_drift) : drifts(should_drift) {}

  void* CreateKernel(const OrtApi& /*api*/, const OrtKernelInfo* /*info*/) const { return new Kernel{drifts}; }
  const char* GetName() const { return drifts ? "Drift" : "Double"; }
  static size_t GetInputTypeCount() { return 1; }
  static size_t GetOutputTypeCount() { return 1; }
  static ONNXTensorElementDataType GetInputType(size_t /*index*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
  static ONNXTensorElementDataType GetOutputType(size_t /*index*/) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }

  bool drifts;
};

}  // namespace

extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* api) {
  Ort::InitApi(api->GetApi(ORT_API_VERSION));
  static const Operator doubling(false);
  static const Operator drifting(true);
  static const Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain result("example");
    result.Add(&doubling);
    result.Add(&drifting);
    return result;
  }();
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
// NOLINTEND(readability-identifier-naming)
