#include "runtime/worker/operators.h"

#include <algorithm>
#include <random>
#include <span>

#include "runtime/worker_operators.h"

namespace onnxmill::runtime {
namespace {

/// The call for reading a constant tensor is newer than `kApiVersion`.
template <class T>
const T* elements_of(const OrtValue* tensor) {
  return Ort::UnownedValue(const_cast<OrtValue*>(tensor)).GetTensorMutableData<T>();  // NOLINT(*-const-cast)
}

// NOLINTBEGIN(readability-identifier-naming): the runtime's names.

struct HoldFloat16 {
  static constexpr const char* kName = kHoldFloat16;
  static constexpr auto kInput = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16;
  static constexpr auto kOutput = kInput;

  explicit HoldFloat16(Ort::ConstKernelInfo /*info*/) {}

  static void Compute(OrtKernelContext* raw_context) {
    const Ort::KernelContext context(raw_context);
    const Ort::ConstValue input = context.GetInput(0);
    const auto info = input.GetTensorTypeAndShapeInfo();
    std::copy_n(elements_of<uint16_t>(input), info.GetElementCount(),
                context.GetOutput(0, info.GetShape()).GetTensorMutableData<uint16_t>());
  }
};

struct Draw {
  static constexpr const char* kName = kDraw;
  static constexpr auto kInput = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
  static constexpr auto kOutput = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;

  explicit Draw(Ort::ConstKernelInfo info)
      : seed(info.GetAttribute<int64_t>("seed")),
        is_normal(info.GetAttribute<int64_t>("normal") != 0),
        offset(info.GetAttribute<float>("offset")),
        scale(info.GetAttribute<float>("scale")) {}

  void Compute(OrtKernelContext* raw_context) const {
    const Ort::KernelContext context(raw_context);
    const Ort::ConstValue shape = context.GetInput(0);
    Ort::UnownedValue output =
        context.GetOutput(0, elements_of<int64_t>(shape), shape.GetTensorTypeAndShapeInfo().GetElementCount());
    std::mt19937_64 engine(seed);
    std::normal_distribution<float> normal;
    std::uniform_real_distribution<float> uniform;
    const std::span draws(output.GetTensorMutableData<float>(), output.GetTensorTypeAndShapeInfo().GetElementCount());
    for (float& draw : draws) draw = offset + (scale * (is_normal ? normal(engine) : uniform(engine)));
  }

  int64_t seed;
  bool is_normal;
  float offset;
  float scale;
};

template <class Kernel>
struct Operator : Ort::CustomOpBase<Operator<Kernel>, Kernel> {
  Operator() { this->version = kApiVersion; }

  static void* CreateKernel(const OrtApi& /*api*/, const OrtKernelInfo* info) {
    return new Kernel(Ort::ConstKernelInfo(info));
  }
  static const char* GetName() { return Kernel::kName; }
  static size_t GetInputTypeCount() { return 1; }
  static size_t GetOutputTypeCount() { return 1; }
  static ONNXTensorElementDataType GetInputType(size_t /*index*/) { return Kernel::kInput; }
  static ONNXTensorElementDataType GetOutputType(size_t /*index*/) { return Kernel::kOutput; }
};

// NOLINTEND(readability-identifier-naming)

}  // namespace

void add_worker_operators(Ort::SessionOptions& options) {
  static const Operator<HoldFloat16> hold;
  static const Operator<Draw> draw;
  static const Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain result(kWorkerDomain);
    result.Add(&hold);
    result.Add(&draw);
    return result;
  }();
  options.Add(domain);
}

}  // namespace onnxmill::runtime
