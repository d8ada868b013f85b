#include "io/save.h"

#include <algorithm>

#include "io/codec.h"
#include "io/file_contents.h"
#include "io/shape_operands.h"
#include "io/side_file_layout.h"
#include "io/text.h"
#include "support/error.h"
#include "support/output_file.h"

namespace onnxmill {
namespace {

/// Which tensors may go to the side file.
enum class Outside : uint8_t { Nothing, Weights, Everything };

/// Where every byte of both files will be, worked out before any is written.
class EncodedModel {
 public:
  EncodedModel(const Model& model, const SaveOptions& options, Outside outside, std::string location)
      : size_threshold_(std::max<uint64_t>(options.size_threshold, 1)),
        outside_(outside),
        location_(std::move(location)) {
    if (outside != Outside::Nothing) {
      shape_operands_ = find_shape_operands(model);
      side_file_.emplace(model, options.alignment);
    }
    message_ = encode_model(model, [&](const Tensor& each, TensorRole role) { return place(each, role); });
  }

  bool fits() const { return message_.size() <= kMaxMessageBytes; }

  SavedModel write(const std::filesystem::path& path, const std::stop_token& stop) const {
    if (side_file_) side_file_->contents().write(side_file_of(path), stop);
    FileContents contents;
    const std::string_view bytes = message_.bytes;
    size_t position = 0;
    for (const GappedMessage::Gap& gap : message_.gaps) {
      contents.add(bytes.substr(position, gap.position - position));
      contents.add(inline_tensors_.at(gap.tensor));
      position = gap.position;
    }
    contents.add(bytes.substr(position));
    contents.write(path, stop);
    return {contents.size() + (side_file_ ? side_file_->contents().size() : 0), side_file_.has_value()};
  }

 private:
  bool goes_outside(const Tensor& tensor, TensorRole role) const {
    if (role == TensorRole::SparsePart || tensor.byte_size() < size_threshold_) return false;
    if (role == TensorRole::Attribute && outside_ != Outside::Everything && !tensor.notes().was_external) return false;
    // Tools that propagate values through a graph read every list that is short enough to be a shape or its pads.
    const bool is_short = tensor.rank() <= 1 && tensor.count() <= (is_integer(tensor.type()) ? 128 : 8);
    return !is_short && !shape_operands_.contains(&tensor);
  }

  Placement place(const Tensor& tensor, TensorRole role) {
    if (tensor.type() == ElementType::String) return {};
    if (side_file_ && goes_outside(tensor, role))
      return {Placement::Kind::SideFile, side_file_->place(tensor), location_};
    if (tensor.byte_size() <= Tensor::kSmallBytes || is_varint_encoded(tensor)) return {};
    inline_tensors_.push_back(tensor);
    return {Placement::Kind::Gap, inline_tensors_.size() - 1};
  }

  uint64_t size_threshold_;
  Outside outside_;
  std::string location_;
  std::unordered_set<const Tensor*> shape_operands_;
  std::optional<SideFileLayout> side_file_;
  std::vector<Tensor> inline_tensors_;
  GappedMessage message_;
};

EncodedModel encode_to_fit(const Model& model, const SaveOptions& options, const std::string& location) {
  const bool wants_side_file = options.external_data == ExternalData::Always ||
                               (options.external_data == ExternalData::Auto && model.had_external_data);
  if (!wants_side_file) {
    if (EncodedModel encoded(model, options, Outside::Nothing, location); encoded.fits()) return encoded;
    if (options.external_data == ExternalData::Never) {
      throw ModelError("the model exceeds the 2 GiB that one file can hold; set `external_data` to auto or always");
    }
  }
  for (const Outside outside : {Outside::Weights, Outside::Everything}) {
    if (EncodedModel encoded(model, options, outside, location); encoded.fits()) return encoded;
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
  return encode_to_fit(model, options, side_file_of(path).filename().string()).write(path, stop);
}

}  // namespace onnxmill
