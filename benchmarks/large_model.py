"""Takes a generated 3 GiB model through the `minimal` pipeline, and reports peak memory and time beside `cp`."""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measurement import measure

ROWS, COLUMNS = 2048, 4096
WEIGHT_BYTES = ROWS * COLUMNS * 4


def write_weights(path: Path, layers: int) -> None:
    import numpy as np

    weight = np.random.default_rng(0).random(ROWS * COLUMNS, dtype=np.float32).tobytes()
    with path.open("wb") as file:
        for _ in range(layers):
            file.write(weight)


def write_model(path: Path, weights: Path, layers: int, transposed: bool) -> None:
    """A chain of MatMuls, each with a 32 MiB weight of its own."""
    from onnx import TensorProto, helper

    nodes, tensors = [], []
    for layer in range(layers):
        name = f"w{layer}"
        dims = [ROWS, COLUMNS] if layer % 2 == transposed else [COLUMNS, ROWS]
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=dims, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value=weights.name)
        tensor.external_data.add(key="offset", value=str(layer * WEIGHT_BYTES))
        tensors.append(tensor)
        if transposed:
            nodes.append(helper.make_node("Transpose", [name], [f"{name}t"]))
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"{name}t" if transposed else name], [f"x{layer + 1}"]))
    first, last = (helper.make_tensor_value_info(f"x{end}", TensorProto.FLOAT, [1, None]) for end in (0, layers))
    graph = helper.make_graph(nodes, "chain", [first], [last], tensors)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString())


def generate(work: Path, layers: int) -> None:
    write_weights(work / "weights.bin", layers)
    for name in ("untouched", "transposed"):
        write_model(work / f"{name}.onnx", work / "weights.bin", layers, transposed=name == "transposed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default=os.environ.get("ONNXMILL", "build/bin/onnxmill"))
    parser.add_argument("--layers", type=int, default=96)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(generate, work, arguments.layers).result()
        commands = {"cp": ["cp", f"{work}/weights.bin", f"{work}/out"]}
        for name in ("untouched", "transposed"):
            commands[name] = [arguments.tool, "run", f"{work}/{name}.onnx", "-o", f"{work}/out", "-p", "minimal"]

        print(f"{'':10} {'wall s':>8} {'CPU s':>8} {'peak MB':>8}")
        for label, command in commands.items():
            (work / "out").mkdir()
            os.sync()
            result = measure([command], work / "log")
            if result.statuses != [0]:
                print((work / "log").read_text(), file=sys.stderr)
                return 1
            print(f"{label:10} {result.wall_seconds:8.2f} {result.cpu_seconds:8.2f} {result.peak_megabytes:8.0f}")
            shutil.rmtree(work / "out")
    return 0


if __name__ == "__main__":
    sys.exit(main())
