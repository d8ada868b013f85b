"""One ordinary use of each operator."""

from __future__ import annotations

from typing import Any

import numpy as np

from probe.models import MICROSOFT, Data, Sample

SAMPLES: list[Sample] = []


def sample(names: str, *operands: Any, outputs: int = 1, **named: Any) -> None:
    SAMPLES.extend(Sample(name, operands, named, outputs) for name in names.split())


def foreign(names: str, *operands: Any, **named: Any) -> None:
    sample(" ".join(f"{MICROSOFT}::{name}" for name in names.split()), *operands, **named)


def x(*shape: int, of: str | None = None) -> Data:
    return Data(shape, type=of)


def w(*shape: int, of: str | None = None) -> Data:
    return Data(shape, is_constant=True, type=of)


M, IMAGE, TOKENS, BYTES = x(3, 4), x(1, 4, 6, 6), x(1, 3, 16), x(3, 4, of="uint8")
SCALED = (0.05, np.uint8(2))
AT = np.array([[0, 2, 1, 0], [1, 0, 2, 2]])

sample("Abs Acos Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Elu Erf Exp Expm1 Floor Gelu HardSigmoid", M)
sample("HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid", M)
sample("Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu Dropout", M)
sample("Hardmax LogSoftmax Softmax LpNormalization Flatten Transpose Shape Size NonZero Trilu EyeLike ArgMax ArgMin", M)
sample("Bernoulli RandomNormalLike RandomUniformLike Multinomial", M)
sample("RandomNormal RandomUniform", shape=[2, 3])
sample("Acosh", Data((3, 4), low=1.5))
sample("Add Div Mul Pow And Or Xor BitwiseAnd BitwiseOr BitwiseXor Max Min Mean Sum", M, M)
sample("Equal Greater GreaterOrEqual Less LessOrEqual CastLike", M, M)
sample("Sub", M, w(4))
sample("Mod", M, M, fmod=1)
sample("BitShift", M, M, direction="LEFT")
sample("PRelu", IMAGE, w(4, 1, 1))
sample("Clip", M)
sample("Where", x(3, 4, of="bool"), M, M)
sample("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd", M, axes=[1])
sample("ReduceSum ReduceSumSquare Unsqueeze", M, axes=[1])
sample("CumSum CumProd", M, axis=1)
sample("TopK", M, k=[2], outputs=2)
sample("Unique", x(6))
sample("Det", x(3, 3))

sample("Reshape", M, shape=[2, 6])
sample("Expand", x(3, 1), shape=[3, 4])
sample("Squeeze", x(3, 1), axes=[1])
sample("Concat", M, M, axis=1)
sample("Split", M, axis=1, split=[1, 3], outputs=2)
sample("Slice", M, starts=[1], ends=[3], axes=[1])
sample("Pad", IMAGE, pads=[0, 0, 1, 1, 0, 0, 1, 1])
sample("Tile", M, repeats=[2, 1])
sample("CenterCropPad", M, shape=[2, 6])
sample("Gather GatherElements", M, indices=AT)
sample("GatherND", M, indices=[[0, 1], [2, 3]])
sample("Scatter ScatterElements", M, AT, x(2, 4))
sample("ScatterND", M, np.array([[0], [2]]), x(2, 4))
sample("Compress", M, condition=[True, False, True], axis=0)
sample("ReverseSequence", M, sequence_lens=[1, 2, 3, 2])
sample("TensorScatter", x(1, 2, 4, 2), x(1, 2, 1, 2), write_indices=[1])
sample("DepthToSpace SpaceToDepth", IMAGE, blocksize=2)
sample("OneHot", x(3, of="int64"), np.int64(6), np.array([0, 1], np.float32))
sample("ConstantOfShape", input=[2, 3])
sample("Range", start=1, limit=5, delta=1)

sample("MatMul", M, x(4, 2))
sample("Gemm", M, w(4, 2), w(2))
sample("Einsum", M, x(4, 2), equation="ij,jk->ik")
sample("Conv ConvTranspose", IMAGE, w(4, 4, 3, 3), kernel_shape=[3, 3])
sample("DeformConv", IMAGE, w(4, 4, 3, 3), x(1, 18, 4, 4), kernel_shape=[3, 3])
sample("AveragePool MaxPool LpPool", IMAGE, kernel_shape=[2, 2])
sample("GlobalAveragePool GlobalMaxPool GlobalLpPool MeanVarianceNormalization", IMAGE)
sample("MaxUnpool", x(1, 1, 1, 2), np.array([[[[0, 6]]]]), kernel_shape=[2, 2], strides=[2, 2])
sample("Col2Im", x(1, 4, 4), image_shape=[3, 3], block_shape=[2, 2])
sample("LRN", IMAGE, size=3)
sample("BatchNormalization", IMAGE, w(4), w(4), w(4), w(4))
sample("InstanceNormalization", IMAGE, w(4), w(4))
sample("GroupNormalization", IMAGE, w(4), w(4), num_groups=4)
sample("LayerNormalization", TOKENS, w(16), w(16))
sample("RMSNormalization SimplifiedLayerNormalization", TOKENS, w(16))
sample("Resize", IMAGE, mode="nearest", roi=np.zeros(0), scales=[1.0, 1.0, 2.0, 2.0])
sample("Upsample", IMAGE, mode="nearest", scales=[1.0, 1.0, 2.0, 2.0])
sample("GridSample", IMAGE, x(1, 2, 2, 2, of="float"))
sample("AffineGrid", x(1, 2, 3), size=[1, 1, 3, 3])
sample("RoiAlign", IMAGE, np.array([[0.0, 0, 4, 4]]), np.array([0]), output_height=2, output_width=2, sampling_ratio=2)
sample("MaxRoiPool", IMAGE, np.array([[0.0, 0, 0, 4, 4]]), pooled_shape=[2, 2])
sample("NonMaxSuppression", x(1, 3, 4), x(1, 1, 3), np.array([2]), np.array([0.5]), np.array([0.1]))
sample("RNN", x(3, 1, 4), w(1, 2, 4), w(1, 2, 2), w(1, 4), hidden_size=2)
sample("GRU", x(3, 1, 4), w(1, 6, 4), w(1, 6, 2), w(1, 12), hidden_size=2)
sample("LSTM", x(3, 1, 4), w(1, 8, 4), w(1, 8, 2), w(1, 16), hidden_size=2)
sample("Attention", x(1, 2, 3, 8), x(1, 2, 3, 8), x(1, 2, 3, 8))
sample("RotaryEmbedding", x(1, 2, 3, 8), x(5, 4), x(5, 4), np.array([[0, 1, 2]]))
sample("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", M, np.array([0, 3, 1]), reduction="none")
sample("DFT", x(1, 8, 1))
sample("STFT", x(1, 16, 1), np.int64(4), w(8))
sample("BlackmanWindow HammingWindow HannWindow", np.int64(8))

sample("QuantizeLinear", x(3, 4, of="float"), *SCALED)
sample("DequantizeLinear", BYTES, *SCALED)
sample("DynamicQuantizeLinear", M, outputs=3)
sample("MatMulInteger", BYTES, w(4, 2, of="int8"), np.uint8(2), np.int8(0))
sample("ConvInteger", x(1, 4, 6, 6, of="uint8"), w(4, 4, 3, 3, of="uint8"), np.uint8(2), np.uint8(1))
sample("QLinearMatMul", BYTES, *SCALED, w(4, 2, of="uint8"), *SCALED, 0.003, np.uint8(9))
sample("QLinearConv", x(1, 4, 6, 6, of="uint8"), *SCALED, w(4, 4, 3, 3, of="int8"), 0.05, np.int8(0), *SCALED)

foreign("Gelu FastGelu QuickGelu", TOKENS)
foreign("BiasGelu", TOKENS, w(16))
foreign("FusedMatMul", M, x(2, 4), transB=1, alpha=0.5)
foreign("FusedGemm", M, w(4, 2), w(2), activation="Relu")
foreign("FusedConv", IMAGE, w(4, 4, 3, 3), w(4), activation="Relu", kernel_shape=[3, 3])
foreign("SkipLayerNormalization", TOKENS, TOKENS, w(16), w(16), epsilon=1e-5)
foreign("SkipSimplifiedLayerNormalization", TOKENS, TOKENS, w(16), epsilon=1e-5)
IDS = x(1, 3, of="int32")
foreign("EmbedLayerNormalization", IDS, IDS, w(6, 16), w(6, 16), w(6, 16), w(16), w(16), epsilon=1e-5, outputs=2)
foreign("Attention", TOKENS, w(16, 48), w(48), np.array([2], np.int32), num_heads=2)
foreign("MultiHeadAttention", TOKENS, TOKENS, TOKENS, num_heads=2)
PAST, LENGTHS = x(1, 2, 2, 8), (np.array([4], np.int32), np.int32(5))
foreign("GroupQueryAttention", TOKENS, TOKENS, TOKENS, PAST, PAST, *LENGTHS, num_heads=2, kv_num_heads=2, outputs=3)
foreign("RotaryEmbedding", TOKENS, np.array([[0, 1, 2]]), w(5, 4), w(5, 4))
foreign("MatMulNBits", x(1, 3, 32), w(4, 1, 16, of="uint8"), w(4), K=32, N=4, bits=4, block_size=32)
foreign("GatherBlockQuantized", w(6, 16, of="uint8"), x(1, 3, of="int64"), w(6, 1), block_size=32)
foreign("DynamicQuantizeMatMul", M, w(4, 2, of="uint8"), *SCALED)
foreign("MatMulIntegerToFloat", BYTES, w(4, 2, of="uint8"), 0.05, 0.05, np.uint8(2), np.uint8(1))
GATES = (np.array([0.05]), np.array([0], np.int8))
WEIGHTS = (w(1, 4, 8, of="int8"), w(1, 2, 8, of="int8"), w(1, 16))
foreign("DynamicQuantizeLSTM", x(3, 1, 4), *WEIGHTS, *[None] * 4, *GATES, *GATES, hidden_size=2, outputs=3)
foreign("QuantizeLinear", x(3, 4, of="float"), *SCALED)
foreign("DequantizeLinear", BYTES, *SCALED)
foreign("QGemm", BYTES, *SCALED, w(4, 2, of="int8"), 0.05, np.int8(0), w(2, of="int32"), 0.003, np.uint8(9))
foreign("QLinearAdd QLinearMul", BYTES, *SCALED, BYTES, *SCALED, *SCALED)
foreign("QLinearSigmoid QLinearLeakyRelu", BYTES, *SCALED, *SCALED)
foreign("QLinearSoftmax", BYTES, *SCALED, 1 / 256, np.uint8(0), opset=13)
foreign("QLinearGlobalAveragePool", x(1, 4, 6, 6, of="uint8"), *SCALED, *SCALED)
foreign("QLinearAveragePool", x(1, 4, 6, 6, of="uint8"), *SCALED, *SCALED, kernel_shape=[2, 2])
foreign("QLinearConcat", *SCALED, BYTES, *SCALED, BYTES, *SCALED, axis=1)
foreign("QLinearWhere", x(3, 4, of="bool"), BYTES, *SCALED, BYTES, *SCALED, *SCALED)

#: Operators that cannot stand alone in a model, by the graph that tries them together.
GRAPHS = {
    "If": """{ zero = Constant<value = float {0}>()  s = ReduceSum<keepdims = 0>(x)  c = Greater(s, zero)
        y = If(c) <then_branch = a () => (float[3,4] p) { p = Relu(x) }, else_branch = b () => (float[3,4] q) { q = Neg(x) }> }""",
    "Loop": """{ n = Constant<value = int64 {3}>()  c = Constant<value = bool {1}>()
        s = Tanh(x)
        y = Loop(n, c, s) <body = b (int64 i, bool g, float[3,4] v) => (bool h, float[3,4] w) { h = And(g, g)  w = Add(v, x) }> }""",
    "Scan": """{ z = Constant<value = float[4] {0, 0, 0, 0}>()
        s, y = Scan(z, x) <num_scan_inputs = 1, body = b (float[4] v, float[4] r) => (float[4] w, float[4] o) { w = Add(v, r)  o = Tanh(w) }> }""",
    "SequenceConstruct SequenceAt": "{ i = Constant<value = int64 {1}>()  s = SequenceConstruct(x, x)  y = SequenceAt(s, i) }",
    "SplitToSequence": "{ i = Constant<value = int64 {1}>()  s = SplitToSequence(x)  y = SequenceAt(s, i) }",
    "SequenceEmpty SequenceInsert ConcatFromSequence": "{ e = SequenceEmpty()  s = SequenceInsert(e, x)  y = ConcatFromSequence<axis = 0>(s) }",
    "SequenceErase SequenceLength": "{ s = SequenceConstruct(x, x)  e = SequenceErase(s)  n = SequenceLength(e)  y = Cast<to = 1>(n) }",
    "SequenceMap": """{ s = SequenceConstruct(x, x)  m = SequenceMap(s) <body = b (float[3,4] v) => (float[3,4] w) { w = Tanh(v) }>
        y = ConcatFromSequence<axis = 0>(m) }""",
    "Optional OptionalGetElement OptionalHasElement": "{ o = Optional(x)  y = OptionalGetElement(o) }",
}
