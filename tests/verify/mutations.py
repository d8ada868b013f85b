"""Changes one layer's weights by 1% at a time, and checks that `onnxmill verify`, given no data, notices.

    PYTHONPATH=tests ./dev exec python -m verify.mutations MODEL... [--layers N]

A change must be caught if it moves an output by more than 0.1% on the model's `NAME.inputs.K.npz`, or, if it has none,
on random inputs. Layers are scaled by 1.01 and given 1% of noise in turn.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from runtime import all_nodes, load_in_runtime, random_feeds

CHANGE, NOTICEABLE = 0.01, 1e-3
LAYERS = {"Conv", "ConvTranspose", "Gather", "Gemm", "GRU", "LSTM", "MatMul", "Transpose"}


def weights_of(model, count):
    """Up to `count` float32 matrices or kernels, spread evenly over the model."""
    read = dict.fromkeys(name for node in all_nodes(model) if node.op_type in LAYERS for name in node.input)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    weights = [tensors[name] for name in read if name in tensors]
    weights = [tensor for tensor in weights if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1]
    return [weights[i] for i in sorted({round(i) for i in np.linspace(0, len(weights) - 1, count)}) if weights]


def results(path, feeds):
    session = load_in_runtime(path)
    outputs = [output for feed in feeds for output in session.run(None, feed)]
    return [
        output for output in outputs if isinstance(output, np.ndarray) and output.dtype.kind == "f" and output.any()
    ]


def movement(before, after):
    """By norms or by the largest elements, whichever says more."""
    return max(
        np.linalg.norm((b - a).ravel(), order) / np.linalg.norm(a.ravel(), order)
        for a, b in zip(before, after, strict=True)
        for order in (2, np.inf)
    )


def mutations(tool, path, layers):
    """Yields the name of a weight, how far its change moves the outputs, and the verdict."""
    model = onnx.load(path)
    feeds = [dict(np.load(file)) for file in sorted(path.parent.glob(f"{path.stem}.inputs.*.npz"))]
    feeds = feeds or [next(iter(random_feeds(model, [{"height": 64, "width": 64}])))]
    with tempfile.TemporaryDirectory() as folder:
        original, changed = Path(folder, "original.onnx"), Path(folder, "changed.onnx")
        onnx.save(model, original)
        before = results(original, feeds)
        for index, tensor in enumerate(weights_of(model, layers)):
            array = onnx.numpy_helper.to_array(tensor)
            factor = 1 + CHANGE * (np.random.default_rng(index).standard_normal(array.shape) if index % 2 else 1)
            tensor.CopyFrom(onnx.numpy_helper.from_array((array * factor).astype(np.float32), tensor.name))
            onnx.save(model, changed)
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
            done = subprocess.run([tool, "verify", original, changed, "--json"], capture_output=True, check=False)
            verdict = json.loads(done.stdout)["verification"]["verdict"]
            yield tensor.name, movement(before, results(changed, feeds)), verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--layers", type=int, default=12, help="how many layers of each model to change")
    parser.add_argument("--tool", default=shutil.which("build/bin/onnxmill"))
    args = parser.parse_args()
    missed = 0
    for path in args.models:
        trials = list(mutations(args.tool, path, args.layers))
        due = [trial for trial in trials if trial[1] > NOTICEABLE]
        for name, moved, verdict in due:
            if verdict != "failed":
                missed += 1
                print(f"MISSED {path.name}: {name} moves an output by {moved:.2g}, and the verdict is {verdict}")
        caught, caught_due = (sum(trial[2] == "failed" for trial in group) for group in (trials, due))
        print(f"{path.name}: caught {caught_due} of {len(due)} noticeable changes, and {caught} of all {len(trials)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
