"""Each operator that a target may lack is spelled out, and gives in ONNX Runtime what the operator gave."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from runtime import all_nodes, assert_same, checker_error, load_in_runtime

RANDOM = np.random.default_rng(0)


class Fed:
    def __init__(self, array):
        self.array = array


def w(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def x(*shape):
    return Fed(w(*shape))


def whole(dtype, high, *shape):
    return RANDOM.integers(0, high, shape).astype(dtype)


def case(op, *operands, outputs=1, steps=0, **attributes):
    """`steps` is how far a quantized result may be off. `outputs` is a count, or a flag for each."""
    return pytest.param(op, operands, outputs, steps, attributes, id=op)


def ort(op, *operands, **rest):
    return case(f"com.microsoft::{op}", *operands, **rest)


f32, i32, i64, u8, i8 = np.float32, np.int32, np.int64, np.uint8, np.int8
T, IMAGE, BYTES, Q = x(2, 3, 32), x(1, 2, 4, 4), Fed(whole(u8, 256, 2, 3, 4, 4)), (f32(0.05), u8(120))
KEYS, PAST, CACHE = x(2, 3, 16), x(2, 2, 2, 16), x(2, 1, 4, 16)
PADDING = Fed(i32([[0, 1, 1], [1, 1, 0]]))
TABLES = (w(9, 8), w(9, 8))
GROUPED = {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}
IDS = Fed(whole(i32, 5, 2, 3))

CASES = [
    *(case(op, T) for op in ("Abs", "Neg", "Reciprocal", "Relu", "LeakyRelu", "HardSigmoid", "Flatten")),
    case("Abs", Fed(i32([-3, 0, 4]))),
    case("Not", Fed(np.array([True, False]))),
    case("Clip", T, f32(-0.5), f32(0.3)),
    case("Clip", T, None, f32(0.3)),
    case("Flatten", T, axis=-1),
    case("Flatten", x(2, 0, 3), axis=2),
    case("Sum", T, w(32), T),
    case("Mean", T, w(32), T),
    case("Gemm", x(4, 3), w(2, 4), w(2), transA=1, transB=1, alpha=0.5, beta=2.0),
    case("Split", T, axis=-1, outputs=2),
    case("GlobalAveragePool", IMAGE),
    case("GlobalMaxPool", IMAGE),
    *(case(op, T, axes=[1], keepdims=0) for op in ("ReduceL1", "ReduceL2", "ReduceSumSquare")),
    case("ReduceL2", T),
    case("DFT", x(2, 8, 1), onesided=1),
    case("DFT", x(2, 6, 3, 2), inverse=1),
    case("DFT", x(2, 3, 6, 2), i64(4), axis=2),
    case("DFT", x(2, 5, 1), i64(8)),
    case("STFT", x(2, 32, 1), i64(4), w(8)),
    case("STFT", x(2, 32), i64(3), x(8), i64(8)),
    case("STFT", x(1, 32, 1), i64(5), None, i64(8), onesided=0),
    *(ort(op, T) for op in ("Gelu", "FastGelu", "QuickGelu")),
    *(ort(op, T, w(32)) for op in ("BiasGelu", "FastGelu")),
    ort("FusedMatMul", x(2, 4, 3), x(2, 5, 4), transA=1, transB=1, alpha=0.5),
    ort("FusedMatMul", x(3, 2, 4), x(4, 2, 5), transBatchA=1, transBatchB=1),
    ort("FusedGemm", x(3, 4), w(4, 2), w(2), activation="LeakyRelu", activation_alpha=0.2),
    ort("FusedConv", IMAGE, w(2, 2, 1, 1), w(2), IMAGE, activation="Clip", activation_params=[0.0, 1.0]),
    case("SimplifiedLayerNormalization", T, w(32)),
    ort("SkipLayerNormalization", T, x(3, 32), w(32), w(32), w(32), outputs=[1, 0, 0, 1]),
    ort("SkipSimplifiedLayerNormalization", T, T, w(32), w(32), epsilon=1e-5, outputs=[1, 0, 0, 1]),
    ort("EmbedLayerNormalization", IDS, IDS, w(5, 8), w(6, 8), w(5, 8), w(8), w(8), PADDING, outputs=3),
    ort("EmbedLayerNormalization", IDS, None, w(5, 8), w(6, 8), None, w(8), w(8), None, IDS, outputs=2),
    ort("Attention", T, w(32, 96) / 6, w(96), i32([3, 1]), num_heads=2),
    ort("Attention", T, w(32, 96) / 6, w(96), PADDING, None, x(1, 2, 3, 3), num_heads=2, scale=0.3),
    ort("Attention", T, w(32, 40) / 6, w(40), num_heads=2, qkv_hidden_sizes=[16, 16, 8]),
    ort("Attention", T, w(32, 96) / 6, w(96), None, x(2, 2, 2, 4, 16), num_heads=2, unidirectional=1, outputs=2),
    ort("MultiHeadAttention", T, x(2, 3, 32), x(2, 3, 32), w(96), PADDING, num_heads=2),
    ort(
        "MultiHeadAttention", T, x(2, 3, 32), T, None, None, x(2, 1, 3, 5), PAST, x(2, 2, 2, 16), num_heads=2, outputs=3
    ),
    ort("MultiHeadAttention", T, PAST, x(2, 2, 2, 16), num_heads=2),
    ort("MultiHeadAttention", T, T, x(2, 3, 32), num_heads=2, unidirectional=1),
    ort("GroupQueryAttention", T, KEYS, x(2, 3, 16), None, None, Fed(i32([2, 2])), i32(3), **GROUPED),
    ort("GroupQueryAttention", x(2, 3, 64), *[None] * 4, Fed(i32([2, 2])), i32(3), local_window_size=2, **GROUPED),
    ort(
        "GroupQueryAttention",
        *(x(2, 1, 32), x(2, 1, 16), x(2, 1, 16), CACHE, x(2, 1, 4, 16), Fed(i32([4, 2])), i32(5), *TABLES),
        do_rotary=1,
        softcap=2.0,
        **GROUPED,
    ),
    ort("RotaryEmbedding", T, Fed(whole(i64, 9, 2, 3)), *TABLES),
    ort("RotaryEmbedding", PAST, Fed(i64([3])), *TABLES, interleaved=1),
    ort("RotaryEmbedding", T, Fed(whole(i64, 9, 2, 3)), w(9, 4), w(9, 4), num_heads=2, rotary_embedding_dim=8),
    ort("MatMulNBits", T, whole(u8, 256, 4, 2, 8), w(8) / 9, K=32, N=4, bits=4, block_size=16),
    ort("MatMulNBits", x(2, 40), whole(u8, 256, 4, 3, 8), w(4, 3) / 9, whole(u8, 256, 4, 2), K=40, N=4, block_size=16),
    ort("GatherBlockQuantized", whole(u8, 256, 5, 16), IDS, w(5, 2), block_size=16),
    ort("GatherBlockQuantized", whole(u8, 256, 5, 16), IDS, w(5, 2), whole(u8, 256, 5, 1), block_size=16),
    ort("DynamicQuantizeMatMul", T, whole(u8, 60, 32, 4), w(4) / 99, whole(u8, 60, 4), w(4)),
    ort("MatMulIntegerToFloat", BYTES, whole(u8, 60, 4, 2), f32(0.01), w(2) / 99, u8(3), u8(7), w(2)),
    ort(
        "QGemm",
        Fed(whole(u8, 256, 3, 4)),
        *Q,
        whole(u8, 60, 2, 4),
        f32(0.01),
        u8(9),
        i32([5, -7]),
        *Q,
        transB=1,
        steps=1,
    ),
    ort("QuantizeLinear", T, *Q),
    ort("DequantizeLinear", BYTES, w(3), whole(u8, 9, 3), axis=1),
    *(ort(op, BYTES, *Q, BYTES, *Q, f32(0.2), u8(90), steps=1) for op in ("QLinearAdd", "QLinearMul")),
    *(ort(f"QLinear{op}", BYTES, *Q, *Q, steps=1) for op in ("Sigmoid", "LeakyRelu", "GlobalAveragePool")),
    ort("QLinearAveragePool", BYTES, *Q, *Q, kernel_shape=[2, 2], steps=1),
    ort("QLinearSoftmax", BYTES, *Q, f32(1 / 256), u8(0), opset=13, steps=1),
    ort("QLinearConcat", *Q, BYTES, f32(0.03), u8(9), BYTES, *Q, axis=1, steps=1),
    ort("QLinearWhere", Fed(whole(bool, 2, 4)), BYTES, f32(0.03), u8(9), BYTES, *Q, *Q, steps=1),
    ort(
        "DynamicQuantizeLSTM",
        *(x(3, 2, 4), whole(i8, 60, 2, 4, 8), whole(i8, 60, 2, 2, 8), w(2, 16), *[None] * 4),
        *(f32([0.01, 0.02]), i8([0, 0]), f32([0.02, 0.01]), i8([0, 0])),
        hidden_size=2,
        direction="bidirectional",
        outputs=3,
        steps=0.03,
    ),
]


def model_of(op, operands, outputs, attributes, opset):
    inputs, constants, feed = [], [], {}
    for index, operand in enumerate(operands):
        inputs.append("" if operand is None else f"in{index}")
        if isinstance(operand, Fed):
            feed[inputs[-1]] = operand.array
        elif operand is not None:
            constants.append(numpy_helper.from_array(np.asarray(operand), inputs[-1]))
    names = [f"out{i}" * flag for i, flag in enumerate([1] * outputs if isinstance(outputs, int) else outputs)]
    domain, _, op_type = op.rpartition("::")
    node = helper.make_node(op_type, inputs, names, domain=domain, **attributes)

    def port(name, array):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

    results = [onnx.ValueInfoProto(name=name) for name in names if name]
    graph = helper.make_graph([node], "g", [port(*entry) for entry in feed.items()], results, constants)
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=imports, ir_version=8)
    wanted = load_in_runtime(model).run(None, feed)
    for result, array in zip(model.graph.output, wanted, strict=True):
        result.CopyFrom(port(result.name, array))
    return model, feed, wanted


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize(("op", "operands", "outputs", "steps", "attributes"), CASES)
def test_it_is_spelled_out_with_the_same_results(bench, opset, op, operands, outputs, steps, attributes):
    needs_more = op in ("DFT", "STFT") or (op.endswith("DequantizeLinear") and "axis" in attributes)
    model, feed, wanted = model_of(op, operands, outputs, attributes, 17 if needs_more else opset)
    bench.add(model=model)
    (bench.root / "lacking.yaml").write_text(f"operators: {{'{op}': false}}")
    bench.run("passes: []\ntarget: lacking.yaml")
    result = onnx.load(bench.out / "m.onnx")
    assert all(not node.domain and node.op_type != op for node in all_nodes(result))
    assert checker_error(result, full=True) is None
    for want, got in zip(wanted, load_in_runtime(result).run(None, feed), strict=True):
        if steps:
            np.testing.assert_allclose(got.astype(float), want, atol=steps, rtol=0)
        else:
            assert_same(want, got)
