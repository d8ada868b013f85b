"""Perceptrons of two to five layers, with constants to fold and nodes to remove. Each takes some 15 kB."""

from pathlib import Path

import numpy as np
import onnx

WIDTH = 32


def perceptron(index: int) -> onnx.ModelProto:
    layers, random = 2 + index % 4, np.random.default_rng(index)
    body = "".join(
        f"""s{i} = Constant <value_float = 0.5> ()  t{i} = Transpose(w{i})  p{i} = MatMul(h{i}, t{i})
            q{i} = Mul(p{i}, s{i})  r{i} = Identity(q{i})  unused{i} = Abs(r{i})  h{i + 1} = Relu(r{i}) """
        for i in range(layers)
    )
    signature = f"g (float[N,{WIDTH}] h0) => (float[N,{WIDTH}] h{layers})"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {signature} {{ {body} }}')
    for i in range(layers):
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.random((WIDTH, WIDTH), np.float32), f"w{i}"))
    return model


def write(path: Path, count: int) -> None:
    """Numbered after `path`, each with one set of inputs."""
    for index in range(count):
        onnx.save(perceptron(index), path.with_stem(f"{path.stem}{index}"))
        sample = np.random.default_rng(index).random((8, WIDTH), np.float32)
        np.savez(path.with_name(f"{path.stem}{index}.inputs.0.npz"), h0=sample)
