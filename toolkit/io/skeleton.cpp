#include "io/skeleton.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "io/wire.h"
#include "io/wire_writer.h"
#include "ir/tensor.h"
#include "support/error.h"

namespace onnxmill {
namespace {

using google::protobuf::io::CodedInputStream;

constexpr int kReadBlockBytes = 32 << 10;
constexpr uint64_t kUsualSkeletonBytes = 2 << 20;

/// The messages that lie on some path from a model to a tensor, and the fields that lead along those paths.
enum class Message : uint8_t { Model, Function, Graph, Node, Attribute, SparseTensor, Tensor };

struct Step {
  Message from;
  int field;
  Message to;
};

constexpr auto kSteps = std::to_array<Step>({
    {Message::Model, onnx::ModelProto::kGraphFieldNumber, Message::Graph},
    {Message::Model, onnx::ModelProto::kFunctionsFieldNumber, Message::Function},
    {Message::Function, onnx::FunctionProto::kNodeFieldNumber, Message::Node},
    {Message::Function, onnx::FunctionProto::kAttributeProtoFieldNumber, Message::Attribute},
    {Message::Graph, onnx::GraphProto::kNodeFieldNumber, Message::Node},
    {Message::Graph, onnx::GraphProto::kInitializerFieldNumber, Message::Tensor},
    {Message::Graph, onnx::GraphProto::kSparseInitializerFieldNumber, Message::SparseTensor},
    {Message::Node, onnx::NodeProto::kAttributeFieldNumber, Message::Attribute},
    {Message::Attribute, onnx::AttributeProto::kTFieldNumber, Message::Tensor},
    {Message::Attribute, onnx::AttributeProto::kGFieldNumber, Message::Graph},
    {Message::Attribute, onnx::AttributeProto::kTensorsFieldNumber, Message::Tensor},
    {Message::Attribute, onnx::AttributeProto::kGraphsFieldNumber, Message::Graph},
    {Message::Attribute, onnx::AttributeProto::kSparseTensorFieldNumber, Message::SparseTensor},
    {Message::Attribute, onnx::AttributeProto::kSparseTensorsFieldNumber, Message::SparseTensor},
    {Message::SparseTensor, onnx::SparseTensorProto::kValuesFieldNumber, Message::Tensor},
    {Message::SparseTensor, onnx::SparseTensorProto::kIndicesFieldNumber, Message::Tensor},
});

bool is_large(int length) { return std::cmp_greater(length, Tensor::kSmallBytes); }

/// Copies a model field by field, with a marker in place of the data of each large tensor.
class Transcriber {
 public:
  Transcriber(CodedInputStream& in, std::string& out) : in_(in), out_(out) {}

  /// Reads up to the stream position `end`.
  void transcribe(Message message, int end, int depth = 0) {
    if (depth > kMaxMessageNesting) throw ModelError("its messages are nested more than {} deep", kMaxMessageNesting);
    int open_groups = 0;
    while (in_.CurrentPosition() < end) {
      const uint32_t tag = in_.ReadTag();
      const auto field = static_cast<int>(tag >> 3);
      require(field != 0);
      if ((tag & 7) != kDelimited) {
        append_varint(out_, tag);
        copy_scalar(tag & 7, open_groups);
        continue;
      }
      int length = 0;
      require(in_.ReadVarintSizeAsInt(&length));
      if (length > end - in_.CurrentPosition()) {
        throw ModelError("not an ONNX model, or a truncated one: the field at byte {} needs {} bytes, but {} are left",
                         in_.CurrentPosition(), length, std::max(0, end - in_.CurrentPosition()));
      }
      if (open_groups > 0 || !is_large(length) || !shorten(message, field, length, depth)) {
        append_header(out_, field, length);
        copy(length);
      }
    }
    require(in_.CurrentPosition() == end);
  }

 private:
  /// Gives false, and consumes nothing, unless the field is a tensor's data or may lead to some.
  bool shorten(Message message, int field, int length, int depth) {
    if (message == Message::Tensor && std::ranges::contains(Marker::kDataFields, field)) {
      const Marker marker{static_cast<uint64_t>(field), static_cast<uint64_t>(in_.CurrentPosition()),
                          static_cast<uint64_t>(length)};
      append_header(out_, Marker::kField, sizeof(Marker));
      out_.append(reinterpret_cast<const char*>(&marker), sizeof(Marker));
      require(in_.Skip(length));
      return true;
    }
    const auto* step =
        std::ranges::find_if(kSteps, [&](const Step& each) { return each.from == message && each.field == field; });
    if (step == kSteps.end()) return false;
    const size_t start = out_.size();
    transcribe(step->to, in_.CurrentPosition() + length, depth + 1);
    std::string header;
    append_header(header, field, out_.size() - start);
    out_.insert(start, header);
    return true;
  }

  void copy_scalar(uint32_t wire_type, int& open_groups) {
    uint64_t number = 0;
    switch (wire_type) {
      case kVarint:
        require(in_.ReadVarint64(&number));
        append_varint(out_, number);
        break;
      case kFixed64: copy(8); break;
      case kFixed32: copy(4); break;
      case kGroupStart: ++open_groups; break;
      case kGroupEnd: require(--open_groups >= 0); break;
      default: require(false);
    }
  }

  void copy(int length) {
    for (const void* data = nullptr; length > 0;) {
      int available = 0;
      require(in_.GetDirectBufferPointer(&data, &available));
      available = std::min(available, length);
      out_.append(static_cast<const char*>(data), available);
      require(in_.Skip(available));
      length -= available;
    }
  }

  void require(bool well_formed) const {
    if (!well_formed) throw ModelError("not an ONNX model: malformed protobuf at byte {}", in_.CurrentPosition());
  }

  CodedInputStream& in_;
  std::string& out_;
};

class FileStream : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FileStream(const InputFile& file) : file_(file) {}

  int Read(void* buffer, int size) override {
    const uint64_t start = offset_;
    const int count = Skip(size);
    file_.read(start, std::span(static_cast<std::byte*>(buffer), count));
    return count;
  }

  int Skip(int count) override {
    const uint64_t step = std::min<uint64_t>(count, file_.size() - offset_);
    offset_ += step;
    return static_cast<int>(step);
  }

 private:
  const InputFile& file_;
  uint64_t offset_ = 0;
};

}  // namespace

const std::array<int, 3> Marker::kDataFields = {onnx::TensorProto::kFloatDataFieldNumber,
                                                onnx::TensorProto::kRawDataFieldNumber,
                                                onnx::TensorProto::kDoubleDataFieldNumber};

std::optional<Marker> Marker::decode(std::string_view bytes) {
  if (bytes.size() != sizeof(Marker)) return std::nullopt;
  Marker marker{};
  std::memcpy(&marker, bytes.data(), sizeof(Marker));
  return std::ranges::contains(kDataFields, marker.field, [](uint64_t field) { return field; }) ? std::optional(marker)
                                                                                                : std::nullopt;
}

std::string read_skeleton(const InputFile& file) {
  if (file.size() > kMaxMessageBytes) {
    throw ModelError("the file has {} bytes, but protobuf allows at most 2 GiB; larger models need external data",
                     file.size());
  }
  FileStream stream(file);
  google::protobuf::io::CopyingInputStreamAdaptor adaptor(&stream, kReadBlockBytes);
  CodedInputStream in(&adaptor);
  std::string skeleton;
  skeleton.reserve(std::min(file.size(), kUsualSkeletonBytes));
  Transcriber(in, skeleton).transcribe(Message::Model, static_cast<int>(file.size()));
  return skeleton;
}

}  // namespace onnxmill
