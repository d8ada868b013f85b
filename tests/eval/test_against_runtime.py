"""Whatever folds must equal what ONNX Runtime computes. ONNXMILL_EVAL_CASES sets the number of nodes of each kind."""

import faulthandler
import multiprocessing
import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import numpy as np
import pytest
from eval.folding import difference, fold_all
from eval.random_nodes import MAKERS, Dice
from onnx import helper, numpy_helper
from runtime import load_in_runtime

CASES = int(os.environ.get("ONNXMILL_EVAL_CASES", "120"))


def model_of(node):
    names = ["" if value is None else f"x{index}" for index, value in enumerate(node.inputs)]
    outputs = [f"y{index}" for index in range(node.outputs)]
    constants = [
        numpy_helper.from_array(np.asarray(v), name) for name, v in zip(names, node.inputs, strict=True) if name
    ]
    nodes = [helper.make_node(node.op, names, outputs, **node.attributes)]
    graph = helper.make_graph(
        nodes, "g", [], [helper.make_empty_tensor_value_info(name) for name in outputs], constants
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", node.opset)])


def run_in_runtime(model):
    """Nothing if the runtime has no kernel for the node or rejects it."""
    try:
        return load_in_runtime(model).run(None, {})
    except Exception:  # Its errors share no narrower base.
        return None


def runtime_results(models):
    """Each model's outputs or None. Some empty operands make the runtime divide by zero, so it runs apart."""
    results = []
    while len(results) < len(models):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), faulthandler.disable) as pool:
            try:
                for model in models[len(results) :]:
                    results.append(pool.submit(run_in_runtime, model).result())
            except BrokenExecutor:
                results.append(None)
    return results


@pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker.__name__)
def test_folded_values_equal_the_runtimes(onnxmill, tmp_path, maker):
    nodes = {str(seed): maker(Dice(seed)) for seed in range(CASES)}
    models = {name: model_of(node) for name, node in nodes.items()}
    faults, compared = [], 0
    folded = fold_all(onnxmill, tmp_path, models)
    for (name, actual), expected in zip(folded.items(), runtime_results([models[n] for n in folded]), strict=True):
        if expected is None:
            continue
        compared += 1
        if fault := difference(expected, actual, 1e-4):
            node = nodes[name]
            operands = [
                v if v is None else f"{v.dtype}{v.tolist() if 0 < v.size <= 8 else v.shape}" for v in node.inputs
            ]
            faults.append(f"seed {name}: {node.op}-{node.opset} {node.attributes} {operands}: {fault}")
    assert not faults, "\n".join(faults)
    assert compared >= CASES // 4
