// The IR to and from protobuf messages. For io/ and schema/ only.
//
// Decoding takes the fields that the IR models out of a message and keeps the rest as `Unmodeled`; encoding puts
// that rest back. So nothing is lost, not even whether an empty field was present.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/wire.h"
#include "io/wire_writer.h"
#include "ir/model.h"

namespace onnx {
class AttributeProto;
class TensorProto;
class TypeProto;
}  // namespace onnx

namespace onnxmill {

class TensorFiles;

/// Where a tensor's data goes when it is encoded.
struct Placement {
  enum class Kind : uint8_t {
    Inline,      ///< Into the message, in the field that it came from.
    TypedField,  ///< Into the message, never as `raw_data`.
    Gap,         ///< Nowhere yet: the message gets a gap with `place` as the tensor's number.
    SideFile,    ///< At offset `place` of the file `location`.
  };

  Kind kind = Kind::Inline;
  uint64_t place = 0;
  std::string_view location;
};

enum class TensorRole : uint8_t { Initializer, Attribute, SparsePart };
using PlaceTensor = std::function<Placement(const Tensor&, TensorRole)>;

/// Where an attribute may be a reference, such as `axis = @axis`.
enum class References : uint8_t { InFunctions, Anywhere };

/// Decoders throw ModelError. Without `files`, no tensor may be external or hold a marker.
std::unique_ptr<Model> decode_model(std::string_view skeleton, TensorFiles* files,
                                    References references = References::InFunctions);
/// The tensor's name is in its notes.
Tensor decode_tensor(Encoded message, TensorFiles* files);
SparseTensor decode_sparse_tensor(Encoded message, TensorFiles* files);
Type decode_type(Encoded message);
/// Leaves the message gutted.
Type decode(onnx::TypeProto& proto);

GappedMessage encode_model(const Model& model, const PlaceTensor& place);
/// Each writes the field `number` of a message.
void put_tensor(FieldWriter& outer, int number, const Tensor& tensor, std::string_view name,
                const Placement& placement);
void put_sparse_tensor(FieldWriter& outer, int number, const SparseTensor& tensor, std::string_view name,
                       const PlaceTensor& place);
void put_type(FieldWriter& outer, int number, const Type& type);

/// For libonnx: whole and inline. Values in subgraphs go by the names that they have now.
void encode(const Tensor& tensor, onnx::TensorProto& proto);
void encode(const Type& type, onnx::TypeProto& proto);
void encode(const Attribute& attribute, onnx::AttributeProto& proto);

/// Whether the tensor is written back as varints, which a gap cannot stand for.
bool is_varint_encoded(const Tensor& tensor);

}  // namespace onnxmill
