#include "passes/quantize/weight_only_form.h"

#include <algorithm>

#include "analysis/constants.h"
#include "passes/weights/weight.h"
#include "rewrite/match.h"

namespace onnxmill::quantization {
namespace {

/// The smallest matrix on which the kernel keeps up with floats on many rows. On few it is faster.
constexpr int64_t kLeastFusedDepth = 384;
constexpr int64_t kLeastFusedWidth = 384;
/// On this many rows it gains nothing either, unless the matrix is twice as deep.
constexpr int64_t kManyRows = 512;
/// Integers are transposed in memory, so beyond this that is left to the runtime, which does it while it loads.
constexpr uint64_t kMaxTransposedBytes = uint64_t{16} << 20;

/// Writes through the Rewriter, since a Builder would fold small weights back into floats.
class WeightOnlyEmitter {
 public:
  WeightOnlyEmitter(const Weight& weight, Quantized rounded, std::optional<int64_t> block_size, Rewriter& rewriter)
      : weight_(weight),
        rounded_(std::move(rounded)),
        block_size_(block_size),
        channels_(block_size ? Channels::Columns : weight.channels),
        rewriter_(rewriter) {}

  void run() {
    const bool fuses = block_size_ || is_read_as_integers(weight_, rewriter_);
    if (fuses && channels_ == Channels::Rows && weight_.serves_only(Role::Product) &&
        rounded_.integers.byte_size() <= kMaxTransposedBytes) {
      rounded_.integers = passes::transpose_weight(rounded_.integers).value();
      channels_ = Channels::Columns;
    }
    bool needs_floats = false;
    for (const Layer& layer : weight_.layers) {
      const bool is_aligned = layer.channels == weight_.channels;
      if (is_aligned && layer.role == Role::Product && fuses) {
        emit_product(*layer.node);
      } else if (is_aligned && layer.role == Role::Embedding) {
        emit_lookup(*layer.node);
      } else {
        needs_floats = true;
      }
    }
    if (needs_floats) emit_floats();
  }

 private:
  bool is_shared() const { return weight_.layers.size() > 1; }
  bool is_fused() const { return rewriter_.target().has(Quirk::FusesDequantizedMatMul); }

  /// A shared weight is stored where the old one was, and any other beside its layer.
  void store_for(Node& layer) {
    if (!integers_) {
      is_shared() ? rewriter_.insert_at_start(weight_.value->graph()) : rewriter_.insert_before(layer);
      const std::string& name = weight_.value->name;
      integers_ = rewriter_.constant(rounded_.integers, name + "_quantized");
      scales_ = rewriter_.constant(rounded_.scales, name + "_scale");
      if (rounded_.zero_points) zero_points_ = rewriter_.constant(*rounded_.zero_points, name + "_zero_point");
    }
    rewriter_.insert_before(layer);
  }

  Value* cast(Value* value, ElementType type) {
    if (rewriter_.fact(value).element == type) return value;
    return rewriter_.emit(Op::Cast, {value}, {{"to", static_cast<int64_t>(type)}});
  }

  Value* reshaped(Value* value, const Ints& shape) {
    return rewriter_.emit(Op::Reshape, {value, rewriter_.constant(Tensor::list(shape))});
  }

  Value* integers_with(Channels channels) {
    return channels == channels_ ? integers_ : rewriter_.emit(Op::Transpose, {integers_});
  }

  /// ONNX Runtime fuses only constants that have one reader, and fails to load if they lie in an outer graph. So each
  /// layer of a shared weight takes a Slice of all of it, which the runtime folds, with an end that no other has.
  Value* own_copy(Value* value) {
    if (!is_shared() || !is_fused()) return value;
    const ElementType type = rewriter_.fact(value).element;
    const int64_t end = std::max(weight_.depth(), weight_.channel_count()) + copies_++;
    Value* bytes = bit_width(type) < 8 ? cast(value, ElementType::UInt8) : value;
    return cast(rewriter_.emit_with(Op::Slice, bytes, {{"starts", {0}}, {"ends", {end}}}).output(), type);
  }

  /// Whether ONNX Runtime would merge an Add of `addend` into a Gemm that it then cannot fuse.
  bool spoils_fusion(const Node& layer, const Value* addend) {
    if (!is_fused() || rewriter_.fact(layer.input(0)).rank() > 2) return false;
    const auto bias = constant_of(addend);
    return !bias || bias->dims() != Ints{weight_.channel_count()} || producer(layer.input(0), Op::Transpose);
  }

  void emit_product(Node& layer) {
    store_for(layer);
    // In a subgraph, ONNX Runtime 1.32's fused kernel gives zeros if its scales are float16.
    const ElementType type = is_fused() && layer.graph().parent() ? ElementType::Float32 : weight_.tensor.type();
    std::vector inputs{own_copy(integers_with(Channels::Columns)), cast(own_copy(scales_), type)};
    std::vector<Attribute> attributes{{"axis", int64_t{block_size_ ? 0 : 1}}};
    if (block_size_) {
      inputs.push_back(own_copy(zero_points_));
      attributes.emplace_back("block_size", *block_size_);
    }
    Value* matrix = rewriter_.emit(Op::DequantizeLinear, inputs, std::move(attributes));
    Value* rows = type == weight_.tensor.type() ? layer.input(0) : cast(layer.input(0), type);
    Value* result = rewriter_.emit(Op::MatMul, {rows, matrix});
    if (type != weight_.tensor.type()) result = cast(result, weight_.tensor.type());
    if (Value* addend = layer.input(2)) {
      result = rewriter_.emit(spoils_fusion(layer, addend) ? Op::Sum : Op::Add, {result, addend});
    } else if (Node* add = layer.output()->only_user(); add && add->is(Op::Add) && !is_protected(*add)) {
      if (spoils_fusion(layer, add->input(add->input(0) == layer.output() ? 1 : 0))) {
        rewriter_.insert_before(*add);
        rewriter_.replace(add->output(), rewriter_.emit(Op::Sum, {add->input(0), add->input(1)}));
      }
    }
    rewriter_.replace(layer.output(), result);
  }

  void emit_lookup(Node& gather) {
    store_for(gather);
    const ElementType type = weight_.tensor.type();
    Value* rows = cast(rewriter_.emit(Op::Gather, {integers_with(Channels::Rows), gather.input(1)}), type);
    Value* scales = rewriter_.emit(Op::Gather, {reshaped(scales_, {-1, 1}), gather.input(1)});
    rewriter_.replace(gather.output(), rewriter_.emit(Op::Mul, {rows, scales}));
  }

  /// In float32, since a runtime may fold no arithmetic in float16.
  void emit_floats() {
    Ints scale_shape(weight_.tensor.rank(), 1);
    (channels_ == Channels::Rows ? scale_shape.front() : scale_shape.back()) = weight_.channel_count();
    const std::string& name = weight_.value->name;
    // Behind the stored tensors, which have no nodes, and ahead of every reader.
    rewriter_.insert_at_start(weight_.value->graph());
    Value* integers = integers_
                          ? integers_
                          : rewriter_.constant(rounded_.integers.reshaped(weight_.tensor.dims()), name + "_quantized");
    Value* scales = rewriter_.constant(rounded_.scales.reshaped(scale_shape), name + "_scale");
    Value* floats = rewriter_.emit(Op::Mul, {cast(integers, ElementType::Float32), cast(scales, ElementType::Float32)});
    rewriter_.replace(weight_.value, cast(floats, weight_.tensor.type()));
  }

  const Weight& weight_;
  Quantized rounded_;
  std::optional<int64_t> block_size_;
  Channels channels_;  ///< Of the integers as they are stored.
  Rewriter& rewriter_;
  Value* integers_ = nullptr;
  Value* scales_ = nullptr;
  Value* zero_points_ = nullptr;
  int64_t copies_ = 0;
};

}  // namespace

int dequantizing_opset(const Weight& weight) {
  return weight.tensor.type() == ElementType::Float16 ? kFloat16ScaleOpset : kPerChannelOpset;
}

bool is_read_as_integers(const Weight& weight, Rewriter& rewriter) {
  if (dequantizing_opset(weight) > rewriter.target().last_opset) return false;
  const auto gains = [&](const Layer& layer) {
    if (layer.role != Role::Product || !rewriter.target().runs(Op::DequantizeLinear, kPerChannelOpset)) return false;
    const auto rows = rewriter.fact(layer.node->input(0)).dim(-2).and_then(&Dim::number);
    return weight.depth() >= (rows >= kManyRows ? 2 : 1) * kLeastFusedDepth;
  };
  return weight.channel_count() >= kLeastFusedWidth && std::ranges::any_of(weight.layers, gains);
}

void emit_weight_only(const Weight& weight, const Quantized& rounded, std::optional<int64_t> block_size,
                      Rewriter& rewriter) {
  WeightOnlyEmitter(weight, rounded, block_size, rewriter).run();
}

}  // namespace onnxmill::quantization
