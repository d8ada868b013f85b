#include "io/save.h"

#include <algorithm>

#include "io/codec.h"
#include "io/text.h"
#include "ir/pieces.h"
#include "support/error.h"
#include "support/output_file.h"

namespace onnxmill {
namespace {

/// Enough for the shape or the pads of any tensor.
constexpr int64_t kLongestShapeOperand = 128;

/// Which tensors may go to the side file.
enum class Outside : uint8_t { Nothing, Weights, Everything };

/// Where every byte of both files will be, worked out before any is written.
class Plan {
 public:
  Plan(const Model& model, const SaveOptions& options, Outside outside, std::string location)
      : options_(options), outside_(outside), location_(std::move(location)) {
    layout_ = encode_model(model, [&](const Tensor& each, TensorRole role) { return place(each, role); });
  }

  bool fits() const { return layout_.size() <= kMaxMessageBytes; }
  SavedModel result() const { return {layout_.size() + side_file_size_, outside_ != Outside::Nothing}; }

  void write_model(OutputFile file) const {
    file.reserve(layout_.size());
    const std::string_view bytes = layout_.bytes;
    size_t position = 0;
    for (const Layout::Gap& gap : layout_.gaps) {
      file.write(bytes.substr(position, gap.position - position));
      write_tensor(inline_tensors_.at(gap.tensor), file);
      position = gap.position;
    }
    file.write(bytes.substr(position));
    file.close();
  }

  void write_side_file(OutputFile file) const {
    file.reserve(side_file_size_);
    for (const auto& [offset, tensor] : external_tensors_) {
      file.write_zeros(offset - file.position());
      write_tensor(tensor, file);
    }
    file.close();
  }

 private:
  static void write_tensor(const Tensor& tensor, OutputFile& file) {
    if (const FileRange* range = tensor.file_range()) {
      file.copy(*range);
    } else if (tensor.is_recipe()) {
      stream_pieces(tensor, [&](const Bytes& piece) { file.write(piece); });
    } else {
      file.write(tensor.bytes());
    }
  }

  bool goes_outside(const Tensor& tensor, TensorRole role) const {
    if (outside_ == Outside::Nothing || role == TensorRole::SparsePart) return false;
    if (role == TensorRole::Attribute && outside_ != Outside::Everything && !tensor.notes().was_external) return false;
    // Runtimes read shapes, axes and scales while they infer shapes, and not all of them look in a side file for it.
    const bool may_steer_shapes =
        tensor.rank() <= 1 &&
        (tensor.count() <= 8 || (is_integer(tensor.type()) && tensor.count() <= kLongestShapeOperand));
    return !may_steer_shapes && tensor.byte_size() >= std::max<uint64_t>(options_.size_threshold, 1);
  }

  Placement place(const Tensor& tensor, TensorRole role) {
    if (tensor.type() == ElementType::String) return {};
    if (goes_outside(tensor, role)) {
      const uint64_t step = tensor.byte_size() >= options_.alignment ? options_.alignment : kElementAlignment;
      const uint64_t alignment = std::clamp<uint64_t>(step, 1, std::max<uint64_t>(options_.alignment, 1));
      const uint64_t offset = (side_file_size_ + alignment - 1) / alignment * alignment;
      external_tensors_.emplace_back(offset, tensor);
      side_file_size_ = offset + tensor.byte_size();
      return {Placement::Kind::SideFile, offset, location_};
    }
    if (tensor.byte_size() <= Tensor::kSmallBytes || is_varint_encoded(tensor)) return {};
    inline_tensors_.push_back(tensor);
    return {Placement::Kind::Gap, inline_tensors_.size() - 1};
  }

  /// Suits any element type, for runtimes that map the side file.
  static constexpr uint64_t kElementAlignment = 16;

  SaveOptions options_;
  Outside outside_;
  std::string location_;
  std::vector<Tensor> inline_tensors_;
  std::vector<std::pair<uint64_t, Tensor>> external_tensors_;
  uint64_t side_file_size_ = 0;
  Layout layout_;
};

Plan make_plan(const Model& model, const SaveOptions& options, const std::string& location) {
  const bool wants_side_file = options.external_data == ExternalData::Always ||
                               (options.external_data == ExternalData::Auto && model.had_external_data);
  if (!wants_side_file) {
    if (Plan plan(model, options, Outside::Nothing, location); plan.fits()) return plan;
    if (options.external_data == ExternalData::Never) {
      throw ModelError("the model exceeds the 2 GiB that one file can hold; set `external_data` to auto or always");
    }
  }
  for (const Outside outside : {Outside::Weights, Outside::Everything}) {
    if (Plan plan(model, options, outside, location); plan.fits()) return plan;
  }
  throw ModelError("the model exceeds 2 GiB even with external data; lower `size_threshold`");
}

SavedModel save_text(const Model& model, const std::filesystem::path& path) {
  const std::string text = print_model(model);
  try {
    parse_model(text);
  } catch (const ModelError& error) {
    throw ModelError("ONNX text cannot express this model ({}); write it as .onnx", error.what());
  }
  OutputFile file(path);
  file.write(text);
  file.close();
  return {.bytes = text.size()};
}

}  // namespace

std::filesystem::path side_file_of(const std::filesystem::path& model_path) {
  return std::filesystem::path(model_path).concat(".data");
}

SavedModel save_model(const Model& model, const std::filesystem::path& path, const SaveOptions& options,
                      const std::stop_token& stop) {
  if (is_text_path(path)) return save_text(model, path);
  const std::filesystem::path side_file = side_file_of(path);
  const Plan plan = make_plan(model, options, side_file.filename().string());
  if (plan.result().has_side_file) plan.write_side_file(OutputFile(side_file, stop));
  plan.write_model(OutputFile(path, stop));
  return plan.result();
}

}  // namespace onnxmill
