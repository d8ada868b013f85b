#include "io/skeleton.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "io/wire.h"
#include "ir/tensor.h"
#include "support/error.h"

namespace onnxmill {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr int kReadBlockBytes = 32 << 10;
constexpr uint64_t kUsualSkeletonBytes = 2 << 20;

/// The messages that lie on some path from a model to a tensor, and the fields that lead along those paths.
enum class Message : uint8_t { Model, Function, Graph, Node, Attribute, SparseTensor, Tensor };

struct Step {
  Message from;
  uint32_t field;
  Message to;
};

constexpr auto kSteps = std::to_array<Step>({
    {Message::Model, 7, Message::Graph},
    {Message::Model, 25, Message::Function},
    {Message::Function, 7, Message::Node},
    {Message::Function, 11, Message::Attribute},
    {Message::Graph, 1, Message::Node},
    {Message::Graph, 5, Message::Tensor},
    {Message::Graph, 15, Message::SparseTensor},
    {Message::Node, 5, Message::Attribute},
    {Message::Attribute, 5, Message::Tensor},
    {Message::Attribute, 6, Message::Graph},
    {Message::Attribute, 10, Message::Tensor},
    {Message::Attribute, 11, Message::Graph},
    {Message::Attribute, 22, Message::SparseTensor},
    {Message::Attribute, 23, Message::SparseTensor},
    {Message::SparseTensor, 1, Message::Tensor},
    {Message::SparseTensor, 2, Message::Tensor},
});

/// `float_data`, `raw_data` and `double_data`: the fields whose encoding is the elements as they lie in memory.
constexpr auto kDataFields = std::to_array<uint32_t>({4, 9, 10});

void append_varint(std::string& out, uint64_t number) {
  std::array<uint8_t, 10> bytes{};
  const uint8_t* end = CodedOutputStream::WriteVarint64ToArray(number, bytes.data());
  out.append(reinterpret_cast<const char*>(bytes.data()), end - bytes.data());
}

void append_header(std::string& out, uint64_t field, uint64_t length) {
  append_varint(out, field << 3 | kDelimited);
  append_varint(out, length);
}

uint64_t length_of(std::span<const Layout::Gap> gaps) {
  uint64_t total = 0;
  for (const Layout::Gap& gap : gaps) total += gap.marker.length;
  return total;
}

/// Copies a message field by field, so that fields of the tensors inside it can be exchanged for others.
class Transcriber {
 public:
  /// Whether the nested message of this length, which the stream is at the start of, may hold something to exchange.
  using Enters = std::function<bool(int length)>;
  /// Is offered each length-delimited field of a tensor. Consumes it and gives true, or leaves it and gives false.
  using Exchange = std::function<bool(uint32_t field, int length, Layout& out)>;

  Transcriber(CodedInputStream& in, Enters enters, Exchange exchange)
      : in_(in), enters_(std::move(enters)), exchange_(std::move(exchange)) {}

  /// The stream holds `size` bytes, and the result is expected to hold no more than `room`.
  Layout transcribe_model(int size, size_t room) && {
    out_.bytes.reserve(room);
    transcribe(Message::Model, size, 0);
    return std::move(out_);
  }

 private:
  /// Reads up to the stream position `end`.
  void transcribe(Message message, int end, int depth) {
    if (depth > kMaxMessageNesting) throw ModelError("its messages are nested more than {} deep", kMaxMessageNesting);
    int open_groups = 0;
    while (in_.CurrentPosition() < end) {
      const uint32_t tag = in_.ReadTag();
      require(tag >> 3 != 0);
      if ((tag & 7) != kDelimited) {
        append_varint(out_.bytes, tag);
        copy_scalar(tag & 7, open_groups);
        continue;
      }
      int length = 0;
      require(in_.ReadVarintSizeAsInt(&length));
      if (length > end - in_.CurrentPosition()) {
        throw ModelError("not an ONNX model, or a truncated one: the field at byte {} needs {} bytes, but {} are left",
                         in_.CurrentPosition(), length, std::max(0, end - in_.CurrentPosition()));
      }
      if (open_groups > 0 || !descend(message, tag >> 3, length, depth)) {
        append_header(out_.bytes, tag >> 3, length);
        copy(length);
      }
    }
    require(in_.CurrentPosition() == end);
  }

  bool descend(Message message, uint32_t field, int length, int depth) {
    if (message == Message::Tensor) return exchange_(field, length, out_);
    const auto* step =
        std::ranges::find_if(kSteps, [&](const Step& each) { return each.from == message && each.field == field; });
    if (step == kSteps.end() || !enters_(length)) return false;
    const size_t first_byte = out_.bytes.size();
    const size_t first_gap = out_.gaps.size();
    transcribe(step->to, in_.CurrentPosition() + length, depth + 1);
    enclose(field, first_byte, first_gap);
    return true;
  }

  /// Puts a header before the message that has just been transcribed, now that its length is known.
  void enclose(uint32_t field, size_t first_byte, size_t first_gap) {
    const std::span gaps = std::span(out_.gaps).subspan(first_gap);
    std::string header;
    append_header(header, field, out_.bytes.size() - first_byte + length_of(gaps));
    out_.bytes.insert(first_byte, header);
    for (Layout::Gap& gap : gaps) gap.position += header.size();
  }

  void copy_scalar(uint32_t wire_type, int& open_groups) {
    uint64_t number = 0;
    switch (wire_type) {
      case kVarint:
        require(in_.ReadVarint64(&number));
        append_varint(out_.bytes, number);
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
      out_.bytes.append(static_cast<const char*>(data), available);
      require(in_.Skip(available));
      length -= available;
    }
  }

  void require(bool well_formed) const {
    if (!well_formed) throw ModelError("not an ONNX model: malformed protobuf at byte {}", in_.CurrentPosition());
  }

  CodedInputStream& in_;
  Enters enters_;
  Exchange exchange_;
  Layout out_;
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

std::string Marker::encoded() const { return {reinterpret_cast<const char*>(this), sizeof(Marker)}; }

std::optional<Marker> Marker::decode(std::string_view bytes) {
  if (bytes.size() != sizeof(Marker)) return std::nullopt;
  Marker marker{};
  std::memcpy(&marker, bytes.data(), sizeof(Marker));
  return marker;
}

uint64_t Layout::size() const { return bytes.size() + length_of(gaps); }

std::string read_skeleton(const InputFile& file) {
  if (file.size() > kMaxMessageBytes) {
    throw ModelError("the file has {} bytes, but protobuf ends at 2 GiB; larger models need external data",
                     file.size());
  }
  FileStream stream(file);
  google::protobuf::io::CopyingInputStreamAdaptor adaptor(&stream, kReadBlockBytes);
  CodedInputStream in(&adaptor);
  const auto is_large = [](int length) { return std::cmp_greater(length, Tensor::kSmallBytes); };
  const auto leave_in_file = [&](uint32_t field, int length, Layout& out) {
    if (!is_large(length) || !std::ranges::contains(kDataFields, field)) return false;
    append_header(out.bytes, Marker::kField, sizeof(Marker));
    out.bytes += Marker{field, static_cast<uint64_t>(in.CurrentPosition()), static_cast<uint64_t>(length)}.encoded();
    return in.Skip(length);
  };
  const size_t room = std::min(file.size(), kUsualSkeletonBytes);
  return Transcriber(in, is_large, leave_in_file).transcribe_model(static_cast<int>(file.size()), room).bytes;
}

Layout plan_layout(std::string_view skeleton) {
  std::string marker_header;
  append_header(marker_header, Marker::kField, sizeof(Marker));
  const auto size = static_cast<int>(skeleton.size());
  CodedInputStream in(reinterpret_cast<const uint8_t*>(skeleton.data()), size);
  const auto ahead = [&](int length) { return skeleton.substr(in.CurrentPosition(), length); };
  const auto may_hold_marker = [&](int length) { return ahead(length).contains(marker_header); };
  const auto leave_gap = [&](uint32_t field, int length, Layout& out) {
    const auto marker = field == Marker::kField ? Marker::decode(ahead(length)) : std::nullopt;
    if (!marker) return false;
    append_header(out.bytes, marker->field, marker->length);
    out.gaps.push_back({out.bytes.size(), *marker});
    return in.Skip(length);
  };
  return Transcriber(in, may_hold_marker, leave_gap).transcribe_model(size, skeleton.size());
}

}  // namespace onnxmill
