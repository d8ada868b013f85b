"""Small networks with random weights, and ways to look at what became of them."""

import collections

import numpy as np
import onnx
import onnxruntime as ort
from runtime import all_nodes, load_in_runtime

RANDOM = np.random.default_rng(0)
WIDTH = 384  # The narrowest matrix that is worth a kernel for integers.


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def matrix(rows=WIDTH, columns=WIDTH, dtype=np.float32):
    return (normal(rows, columns) / rows**0.5).astype(dtype)


def build(text, opset=13, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]>\n{text}')
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()
    )
    return model


def operators(model):
    return collections.Counter(node.op_type for node in all_nodes(model))


def opset_of(model):
    return model.opset_import[0].version


def error_of(original, result, feed):
    """The worst relative error of an output, with the runtime's optimizations off and on."""
    wanted = load_in_runtime(original).run(None, feed)
    return max(
        np.linalg.norm(got.astype(float) - want) / np.linalg.norm(want.astype(float))
        for as_deployed in (False, True)
        for want, got in zip(wanted, load_in_runtime(result, as_deployed).run(None, feed), strict=True)
    )


def deployed_operators(model, folder):
    """What the runtime runs, once it has fused and folded."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "deployed.onnx")
    options.log_severity_level = 4
    ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return operators(onnx.load(folder / "deployed.onnx"))


def perceptron(layers=4):
    """The first layer's input has a few channels that are huge, and far off zero, as in a transformer."""
    body = " ".join(
        f"[layer{i}] p{i} = MatMul(h{i}, w{i}) s{i} = Add(p{i}, b{i}) h{i + 1} = Tanh(s{i})" for i in range(layers)
    )
    weights = {f"w{i}": matrix() for i in range(layers)} | {f"b{i}": normal(WIDTH) / 4 for i in range(layers)}
    weights["w0"][:4] /= 100
    return build(f"g (float[N,S,{WIDTH}] h0) => (float[N,S,{WIDTH}] h{layers}) {{ {body} }}", **weights)


def perceptron_input(length):
    x = normal(2, length, WIDTH)
    x[..., :4] = 30 * x[..., :4] + 200
    return {"h0": x}


def residual_network():
    same = "<pads = [1, 1, 1, 1]>"
    text = f"""g (float[N,64,H,W] x) => (float[N,64,?,?] y) {{
        a = Conv{same}(x, w0, b0)  r = Relu(a)  p = MaxPool<kernel_shape = [2, 2]>(r)
        c = Conv{same}(p, w1, b1)  d = Relu(c)  e = Conv{same}(d, w2)  f = Add(e, p)  h = Relu(f)
        y = Conv{same}(h, w3, b3) }}"""
    weights = {f"w{i}": normal(64, 64, 3, 3) / 24 for i in range(4)} | {f"b{i}": normal(64) / 4 for i in (0, 1, 3)}
    weights["w1"][7] *= 1e-12  # A channel that has died, and is all bias.
    return build(text, **weights)
