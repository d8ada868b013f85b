"""Operators whose function bodies in libonnx are wrong: each must come out right when spelled out and when folded."""

import json

import numpy as np
import onnx
import pytest
from eval.folding import difference, fold_all
from onnx import helper, numpy_helper
from runtime import checker_error, load_in_runtime

BFLOAT16 = helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def model_of(op, opset, inputs, results, attributes, constant=False):
    """`inputs` and `results` have an array for each operand, or None."""

    def named(prefix, arrays):
        return {f"{prefix}{index}": array for index, array in enumerate(arrays) if array is not None}

    def names(prefix, arrays):
        return ["" if array is None else f"{prefix}{index}" for index, array in enumerate(arrays)]

    def declared(arrays):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]

    feed = named("x", inputs)
    node = helper.make_node(op, names("x", inputs), names("y", results), **attributes)
    weights = [numpy_helper.from_array(array, name) for name, array in feed.items() if constant]
    graph = helper.make_graph([node], "g", [] if constant else declared(feed), declared(named("y", results)), weights)
    return helper.make_model(graph, ir_version=11, opset_imports=[helper.make_opsetid("", opset)]), feed


def attention(q, k, v, mask=None, past_k=None, past_v=None, lengths=None, **options):
    """The results by the text of the standard, one query at a time."""
    dtype, packed = q.dtype, q.ndim == 3
    if packed:
        heads = options["q_num_heads"], options["kv_num_heads"], options["kv_num_heads"]
        q, k, v = (
            x.reshape(*x.shape[:2], n, x.shape[2] // n).swapaxes(1, 2) for x, n in zip((q, k, v), heads, strict=True)
        )
    if past_k is not None:
        k, v = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
    shape = (*q.shape[:3], k.shape[2])
    bias = np.zeros(shape)
    if mask is not None:
        bias[..., mask.shape[-1] :] = -np.inf
        bias[..., : mask.shape[-1]] = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
    stages, y = np.zeros((4, *shape)), np.zeros((*shape[:3], v.shape[3]))
    for row in np.ndindex(shape[:3]):
        batch, head, index = row
        group, keys = head // (q.shape[1] // k.shape[1]), np.arange(shape[3])
        scale, cap = options.get("scale", q.shape[3] ** -0.5), options.get("softcap")
        product = k[batch, group].astype(float) @ q[row].astype(float) * scale
        capped = np.tanh(product / cap) * cap if cap else product
        if lengths is not None:
            position = index + lengths[batch] - shape[2]
            bias[row][keys >= lengths[batch]] = -np.inf
        else:
            position = index + (0 if past_k is None else past_k.shape[2])
        reach = 0 if options.get("is_causal") else options.get("right_window_size", np.inf)
        bias[row][(keys > position + reach) | (keys < position - options.get("left_window_size", np.inf))] = -np.inf
        biased, weights = capped + bias[row], np.zeros(shape[3])
        if np.isfinite(biased).any():
            weights = np.exp(biased - biased.max()) / np.exp(biased - biased.max()).sum()
        stages[:, batch, head, index] = product, capped, biased, weights
        y[row] = weights @ v[batch, group].astype(float)
    if packed:
        y = y.swapaxes(1, 2).reshape(shape[0], shape[2], shape[1] * v.shape[3])
    results = [y.astype(dtype), *((None, None) if past_k is None else (k, v))]
    if "qk_matmul_output_mode" in options:
        return [*results, stages[options["qk_matmul_output_mode"]].astype(dtype)]
    return results[:1] if past_k is None else results


def attention_case(opset, *inputs, **options):
    return "Attention", opset, inputs, attention(*inputs, **options), options


def by_the_runtime(op, opset, inputs, output_count=1, **attributes):
    model, feed = model_of(op, opset, inputs, [inputs[0]] * output_count, attributes)
    for output in model.graph.output:
        output.ClearField("type")
    return op, opset, inputs, load_in_runtime(model).run(None, feed), attributes


QKV = normal(2, 4, 3, 4), normal(2, 2, 5, 4), normal(2, 2, 5, 6)
PAST = normal(2, 2, 2, 4), normal(2, 2, 2, 6)
PACKED = normal(2, 3, 16), normal(2, 5, 8), normal(2, 5, 12)
HEADS = {"q_num_heads": 4, "kv_num_heads": 2}
LEFT_PADDED = (np.arange(5) >= np.array([[0], [2]])).reshape(2, 1, 1, 5)
EMPTY_ROW = np.where(np.arange(3)[:, None] == 1, -np.inf, normal(3, 5)).astype(np.float32)
POSITIONS = np.array([[0, 1, 2], [8, 5, 6]])
STATIC_CACHE = None, None, np.array([4, 2])

CASES = {
    "left_padded_batch": attention_case(23, *QKV, LEFT_PADDED, is_causal=1),
    "row_of_minus_infinity": attention_case(23, *QKV, EMPTY_ROW, scale=0.3),
    "row_of_lowest": attention_case(23, *QKV, np.maximum(EMPTY_ROW, np.finfo(np.float32).min)),
    "static_cache": attention_case(24, *QKV, None, *STATIC_CACHE, is_causal=1),
    "static_cache_short_mask": attention_case(24, *QKV, normal(3, 4), *STATIC_CACHE),
    "window": attention_case(25, *QKV, left_window_size=1, right_window_size=2),
    "window_past": attention_case(25, *QKV, None, *PAST, is_causal=1, left_window_size=0),
    "window_static_cache": attention_case(25, *QKV, LEFT_PADDED, *STATIC_CACHE, left_window_size=1),
    "causal_past": attention_case(23, *QKV, None, *PAST, is_causal=1),
    "packed_past": attention_case(23, *PACKED, normal(4, 3, 7), *PAST, **HEADS),
    "packed_without_queries": attention_case(23, normal(2, 0, 16), *PACKED[1:], **HEADS),
    "float16": attention_case(23, *(x.astype(np.float16) for x in (*QKV, EMPTY_ROW)), softmax_precision=1),
    "bfloat16": attention_case(23, *(x.astype(BFLOAT16) for x in QKV), LEFT_PADDED, is_causal=1),
    **{
        f"weights_{mode}": attention_case(23, *QKV, EMPTY_ROW, softcap=0.7, qk_matmul_output_mode=mode)
        for mode in range(4)
    },
    "weights_in_float16": attention_case(
        23, *(x.astype(np.float16) for x in QKV), softmax_precision=1, qk_matmul_output_mode=3
    ),
    "quantize_zeros": by_the_runtime("DynamicQuantizeLinear", 11, [np.zeros(3, np.float32)], 3),
    "quantize": by_the_runtime("DynamicQuantizeLinear", 11, [normal(40)], 3),
    "variance_beside_a_large_mean": by_the_runtime("MeanVarianceNormalization", 9, [normal(2, 3, 4, 4) + 300]),
    "celu_of_a_negative_alpha": by_the_runtime("Celu", 12, [normal(20)], alpha=-0.5),
    **{
        f"rotary_{'x'.join(map(str, shape))}_{interleaved}_{size}": by_the_runtime(
            "RotaryEmbedding",
            23,
            [normal(*shape), normal(9, (size or 8) // 2), normal(9, (size or 8) // 2)[::-1], POSITIONS[:, : shape[-2]]],
            interleaved=interleaved,
            rotary_embedding_dim=size,
            num_heads=2,
        )
        for shape in ([2, 3, 16], [2, 0, 16], [2, 2, 3, 8])
        for interleaved in (0, 1)
        for size in (0, 4)
    },
    **{
        f"grid_{'x'.join(map(str, size))}_{aligns}": by_the_runtime(
            "AffineGrid", 20, [normal(size[0], len(size) - 2, len(size) - 1), np.array(size)], align_corners=aligns
        )
        for size in ([1, 3, 4, 5], [2, 1, 1, 3], [1, 1, 2, 3, 4])
        for aligns in (0, 1)
    },
}
BELOW = {
    "Celu": [11],
    "RotaryEmbedding": [22, 13],
    "Attention": [22, 13],
    "AffineGrid": [19, 11],
    "DynamicQuantizeLinear": [10],
    "MeanVarianceNormalization": [8],
}


def fault(results, found):
    tolerance = 3e-2 if results[0].dtype == BFLOAT16 else 1e-3
    return difference([result for result in results if result is not None], found, tolerance)


@pytest.mark.parametrize(("name", "target"), [(name, target) for name in CASES for target in BELOW[CASES[name][0]]])
def test_spelled_out(onnxmill, tmp_path, name, target):
    op, _, _, results, _ = CASES[name]
    model, feed = model_of(*CASES[name])
    onnx.save(model, tmp_path / "in.onnx")
    (tmp_path / "p.yaml").write_text(json.dumps({"version": 1, "passes": [{"convert_opset": {"target": target}}]}))
    onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-p", tmp_path / "p.yaml")
    converted = onnx.load(tmp_path / "out.onnx")
    assert checker_error(converted, full=True) is None
    assert op not in [node.op_type for node in converted.graph.node]
    if results[0].dtype != BFLOAT16:  # The runtime has no kernels for it.
        assert fault(results, load_in_runtime(converted).run(None, feed)) is None


def test_folded(onnxmill, tmp_path):
    folded = fold_all(onnxmill, tmp_path, {name: model_of(*case, constant=True)[0] for name, case in CASES.items()})
    faults = {name: fault(case[3], folded[name]) if name in folded else "stays" for name, case in CASES.items()}
    assert {name: found for name, found in faults.items() if found} == {"celu_of_a_negative_alpha": "stays"}
