import numpy as np
import onnx
import pytest
from workbench import bench  # noqa: F401


@pytest.fixture
def quantize(bench):  # noqa: F811
    """Gives the output for a model, whose samples go beside it."""

    def run(model, options="{}", *flags, samples=(), pipeline=None):
        bench.add(model=model)
        for index, feed in enumerate(samples):
            np.savez(bench.models / f"m.inputs.{index}.npz", **feed)
        bench.run(f"passes: [{f'{{include: {pipeline}}}' if pipeline else f'{{quantize: {options}}}'}]", *flags)
        result = onnx.load(bench.out / "m.onnx")
        onnx.checker.check_model(result, full_check=True)
        return result

    return run


@pytest.fixture
def spared(bench):  # noqa: F811
    """What the last run's report says was spared, by weight."""

    def get():
        (entry,) = bench.report["models"]
        return {item["weight"]: item for record in entry["passes"] for item in record.get("spared", [])}

    return get
