#include "runtime/worker/runtime.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <new>
#include <span>
#include <utility>

#include "runtime/worker/api.h"
#include "runtime/worker/operators.h"

namespace onnxmill::runtime {
namespace {

/// Gives the runtime's version.
std::string open_library(const char* library) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started.
  // Its makers' builds would otherwise keep an identifier for the machine, and report to them over the network.
  ::setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  void* handle = ::dlopen(library, RTLD_NOW);
  void* entry = handle ? ::dlsym(handle, "OrtGetApiBase") : nullptr;
  if (!entry) throw std::runtime_error(::dlerror());
  // NOLINTEND(concurrency-mt-unsafe)
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  std::string version = base->GetVersionString();
  const OrtApi* api = base->GetApi(kApiVersion);
  if (!api) throw std::runtime_error("ONNX Runtime " + version + " is older than 1." + std::to_string(kApiVersion));
  Ort::InitApi(api);
  return version;
}

/// The runtime numbers these types in another order than the standard does.
constexpr std::array<std::pair<ElementType, int>, 3> kRenumbered{
    {{ElementType::UInt2, 24}, {ElementType::Int2, 25}, {ElementType::Float8E8M0, 26}}};

ONNXTensorElementDataType to_runtime_type(ElementType type) {
  const auto* found = std::ranges::find(kRenumbered, type, &std::pair<ElementType, int>::first);
  return static_cast<ONNXTensorElementDataType>(found == kRenumbered.end() ? std::to_underlying(type) : found->second);
}

ElementType from_runtime_type(int number) {
  const auto* found = std::ranges::find(kRenumbered, number, &std::pair<ElementType, int>::second);
  return found == kRenumbered.end() ? static_cast<ElementType>(number) : found->first;
}

size_t byte_size(const Ort::Value& tensor, ElementType type) {
  return ((tensor.GetTensorTypeAndShapeInfo().GetElementCount() * bit_width(type)) + 7) / 8;
}

Ort::Value to_runtime_tensor(const Datum& datum) {
  Ort::AllocatorWithDefaultOptions allocator;
  Ort::Value value =
      Ort::Value::CreateTensor(allocator, datum.dims.data(), datum.dims.size(), to_runtime_type(datum.element));
  for (size_t i = 0; i < datum.strings.size(); ++i) {
    const std::string& text = datum.strings[i];
    std::ranges::copy(text, value.GetResizedStringTensorElementBuffer(i, text.size()));
  }
  if (!datum.bytes.empty()) {
    if (byte_size(value, datum.element) != datum.bytes.size()) throw std::runtime_error("an input has the wrong size");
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

Datum from_runtime_tensor(Ort::Value& value) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  Datum datum{
      .kind = Datum::Kind::Tensor, .element = from_runtime_type(info.GetElementType()), .dims = info.GetShape()};
  if (datum.element == ElementType::String) {
    for (size_t i = 0; i < info.GetElementCount(); ++i) datum.strings.push_back(value.GetStringTensorElement(i));
  } else {
    const std::span bytes(static_cast<const std::byte*>(value.GetTensorMutableRawData()),
                          byte_size(value, datum.element));
    datum.bytes.assign(bytes.begin(), bytes.end());
  }
  return datum;
}

Datum from_runtime(Ort::Value value) {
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

Ort::SessionOptions session_options(Message::Kind load, std::span<const std::string> libraries) {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(load == Message::Kind::Load ? ORT_DISABLE_ALL : ORT_ENABLE_ALL);
  options.SetIntraOpNumThreads(1);
  options.SetInterOpNumThreads(1);
  if (load != Message::Kind::LoadDeployed) {
    // These three spend memory to speed up a model that runs many times.
    options.DisableCpuMemArena();
    options.DisableMemPattern();
    options.AddConfigEntry("session.disable_prepacking", "1");
  }
  add_worker_operators(options);
  for (const std::string& library : libraries) options.RegisterCustomOpsLibrary(library.c_str());
  return options;
}

int64_t cpu_nanoseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (now.tv_sec * 1'000'000'000) + now.tv_nsec;
}

Message run(Ort::Session& session, const Message& request) {
  std::vector<const char*> input_names;
  std::vector<Ort::Value> values;
  for (const auto& [name, datum] : request.data) {
    if (datum.kind == Datum::Kind::Absent) continue;
    input_names.push_back(name.c_str());
    values.push_back(to_runtime(datum));
  }
  const std::vector<std::string> names = session.GetOutputNames();
  std::vector<const char*> output_names(names.size());
  std::ranges::transform(names, output_names.begin(), &std::string::c_str);

  const int64_t start = cpu_nanoseconds();
  std::vector<Ort::Value> results = session.Run(Ort::RunOptions(), input_names.data(), values.data(), values.size(),
                                                output_names.data(), output_names.size());
  if (request.kind == Message::Kind::Time) return {.words = {std::to_string(cpu_nanoseconds() - start)}};
  Data outputs;
  for (size_t i = 0; i < names.size(); ++i) outputs[names[i]] = from_runtime(std::move(results[i]));
  return {.data = std::move(outputs)};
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

Runtime::Runtime(const char* library) : version_(open_library(library)), state_(std::make_unique<State>()) {
  state_->environment.DisableTelemetryEvents();
}
Runtime::~Runtime() = default;

Message Runtime::answer(const Message& request) {
  using enum Message::Kind;
  try {
    if (request.kind == Run || request.kind == Time) return run(state_->session, request);
    state_->session = Ort::Session(nullptr);
    if (request.kind != Unload) {
      const std::string& path = request.words.at(0);
      const Ort::SessionOptions options = session_options(request.kind, std::span(request.words).subspan(1));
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
