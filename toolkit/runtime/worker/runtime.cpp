#include "runtime/worker/runtime.h"

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <span>

namespace onnxmill::runtime {
namespace {

Ort::Value to_runtime_tensor(const Datum& datum) {
  Ort::AllocatorWithDefaultOptions allocator;
  Ort::Value value = Ort::Value::CreateTensor(allocator, datum.dims.data(), datum.dims.size(),
                                              static_cast<ONNXTensorElementDataType>(datum.element));
  for (size_t i = 0; i < datum.strings.size(); ++i) {
    const std::string& text = datum.strings[i];
    std::ranges::copy(text, value.GetResizedStringTensorElementBuffer(i, text.size()));
  }
  if (!datum.bytes.empty()) {
    if (value.GetTensorSizeInBytes() != datum.bytes.size()) throw std::runtime_error("an input has the wrong size");
    std::memcpy(value.GetTensorMutableRawData(), datum.bytes.data(), datum.bytes.size());
  }
  return value;
}

Ort::Value to_runtime(const Datum& datum) {
  if (datum.kind == Datum::Kind::Tensor) return to_runtime_tensor(datum);
  std::vector<Ort::Value> items;
  items.reserve(datum.items.size());
  for (const Datum& item : datum.items) items.push_back(to_runtime(item));
  if (datum.kind == Datum::Kind::Map) return Ort::Value::CreateMap(items.at(0), items.at(1));
  return Ort::Value::CreateSequence(items);
}

Datum from_runtime_tensor(const Ort::Value& value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  Datum datum{
      .kind = Datum::Kind::Tensor, .element = static_cast<ElementType>(info.GetElementType()), .dims = info.GetShape()};
  if (datum.element == ElementType::String) {
    for (size_t i = 0; i < info.GetElementCount(); ++i) datum.strings.push_back(value.GetStringTensorElement(i));
  } else {
    const std::span bytes(static_cast<const std::byte*>(value.GetTensorRawData()), value.GetTensorSizeInBytes());
    datum.bytes.assign(bytes.begin(), bytes.end());
  }
  return datum;
}

Datum from_runtime(const Ort::Value& value) {
  if (value == nullptr || !value.HasValue()) return {};
  if (value.IsTensor()) return from_runtime_tensor(value);
  ONNXType type = ONNX_TYPE_UNKNOWN;
  Ort::ThrowOnError(Ort::GetApi().GetValueType(value, &type));
  if (type != ONNX_TYPE_SEQUENCE && type != ONNX_TYPE_MAP) {
    throw Ort::Exception("sparse and opaque outputs cannot be compared", ORT_NOT_IMPLEMENTED);
  }
  Datum datum{.kind = type == ONNX_TYPE_MAP ? Datum::Kind::Map : Datum::Kind::Sequence};
  Ort::AllocatorWithDefaultOptions allocator;
  for (size_t i = 0; i < value.GetCount(); ++i) {
    datum.items.push_back(from_runtime(value.GetValue(static_cast<int>(i), allocator)));
  }
  return datum;
}

Ort::SessionOptions session_options(std::span<const std::string> libraries) {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  options.SetIntraOpNumThreads(1);
  options.SetInterOpNumThreads(1);
  // These three spend memory to speed up a model that runs many times.
  options.DisableCpuMemArena();
  options.DisableMemPattern();
  options.AddConfigEntry("session.disable_prepacking", "1");
  for (const std::string& library : libraries) options.RegisterCustomOpsLibrary(library.c_str());
  return options;
}

Data run(Ort::Session& session, const Data& inputs) {
  std::vector<const char*> input_names;
  std::vector<Ort::Value> values;
  for (const auto& [name, datum] : inputs) {
    if (datum.kind == Datum::Kind::Absent) continue;
    input_names.push_back(name.c_str());
    values.push_back(to_runtime(datum));
  }
  const std::vector<std::string> names = session.GetOutputNames();
  std::vector<const char*> output_names(names.size());
  std::ranges::transform(names, output_names.begin(), &std::string::c_str);

  const std::vector<Ort::Value> results = session.Run(Ort::RunOptions(), input_names.data(), values.data(),
                                                      values.size(), output_names.data(), output_names.size());
  Data outputs;
  for (size_t i = 0; i < names.size(); ++i) outputs[names[i]] = from_runtime(results[i]);
  return outputs;
}

/// Only a missing kernel has an error code of its own.
bool is_limit_of_runtime(const Ort::Exception& error) {
  const std::string_view message = error.what();
  return error.GetOrtErrorCode() == ORT_NOT_IMPLEMENTED || message.contains("official released onnx opset") ||
         message.contains("Unsupported model IR version") || message.contains("bad_alloc") ||
         message.contains("Failed to allocate memory");
}

}  // namespace

struct Runtime::State {
  Ort::Env environment{ORT_LOGGING_LEVEL_FATAL, "onnxmill"};
  Ort::Session session{nullptr};
};

Runtime::Runtime() : state_(std::make_unique<State>()) { state_->environment.DisableTelemetryEvents(); }
Runtime::~Runtime() = default;

Message Runtime::answer(const Message& request) {
  using enum Message::Kind;
  try {
    if (request.kind == Run) return {.data = run(state_->session, request.data)};
    state_->session = Ort::Session(nullptr);
    if (request.kind == Load) {
      const std::string& path = request.words.at(0);
      const Ort::SessionOptions options = session_options(std::span(request.words).subspan(1));
      state_->session = Ort::Session(state_->environment, path.c_str(), options);
    }
    return {};
  } catch (const Ort::Exception& error) {
    return {.kind = is_limit_of_runtime(error) ? Unsupported : Refused, .words = {error.what()}};
  } catch (const std::bad_alloc&) {
    return {.kind = Unsupported, .words = {"out of memory"}};
  } catch (const std::exception& error) {
    return {.kind = Refused, .words = {error.what()}};
  }
}

}  // namespace onnxmill::runtime
