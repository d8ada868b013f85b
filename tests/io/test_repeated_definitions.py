"""What a file defines twice in the same way counts once. Two different definitions are an error."""

import numpy as np
import onnx
import pytest
from message_samples import model_of
from onnx import helper, numpy_helper

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]> g (float[2] x, bool c) => (float[2] y)'
FUNCTION = '<domain: "local", opset_import: ["" : 21]> F(a) => (b) { b = Neg(a) }'
OTHER_BRANCH = "else_branch = e () => (float[2] o) { o = Neg(x) }"
WEIGHT = "float[2] w = {1, 2}"
# Each has the definition, once or twice, in place of the @.
PLACES = {
    "initializer": ("<@> { y = Add(x, w) }", WEIGHT, ","),
    "default of an input": ("<@> { y = Neg(x) }", "float[2] x = {1, 2}", ","),
    "in a subgraph": (
        f"{{ y = If(c) <then_branch = t () => (float[2] o) <@> {{ o = Add(x, w) }}, {OTHER_BRANCH}> }}",
        WEIGHT,
        ",",
    ),
    "attribute": ("{ y = Softmax <@> (x) }", "axis = 0", ","),
    "function": ("{ y = local.F(x) } @", FUNCTION, " "),
}


@pytest.mark.parametrize("place", PLACES)
def test_equal_definitions_count_once(round_trip, place):
    body, definition, separator = PLACES[place]
    once, twice = (
        onnx.parser.parse_model(HEADER + body.replace("@", separator.join([definition] * count))) for count in (1, 2)
    )
    assert once != twice and round_trip(twice) == once


def test_equal_weights_count_once_however_they_are_stored(round_trip):
    values = np.arange(5000, dtype=np.float32)
    raw, typed = numpy_helper.from_array(values, "w"), helper.make_tensor("w", onnx.TensorProto.FLOAT, [5000], values)
    assert round_trip(model_of([typed, raw])) == model_of([raw])


def test_equal_sparse_weights_count_once(round_trip):
    values, indices = numpy_helper.from_array(np.ones(1, np.float32), "w"), numpy_helper.from_array(np.array([3]))
    once, twice = model_of([]), model_of([])
    once.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [8]))
    twice.graph.sparse_initializer.extend([once.graph.sparse_initializer[0]] * 2)
    assert round_trip(twice) == once


@pytest.mark.parametrize("size", [2, 5000])
def test_different_weights_are_refused(copy_through, tmp_path, size):
    values = np.zeros((2, size), np.float32)
    values[1, -1] = 1
    onnx.save(model_of([numpy_helper.from_array(row, "w") for row in values]), tmp_path / "in.onnx")
    error = copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx", status=1).stderr
    assert '"w" is defined twice, with different values' in error
