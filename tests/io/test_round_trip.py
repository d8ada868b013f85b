"""A pipeline without passes gives back the message that it was given."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from message_samples import (
    everything,
    model_of,
    tensors_of_every_type,
    with_annotations,
    with_empty_fields_present,
    with_unknown_fields,
)
from onnx import TensorProto, numpy_helper

ROOT = Path(__file__).parents[2]
BACKEND_TESTS = Path(onnx.__file__).parent / "backend/test/data"


def test_backend_tests_traps_and_examples(copy_through, tmp_path):
    for name, folder in {
        "backend": BACKEND_TESTS,
        "traps": ROOT / "tests/traps",
        "examples": ROOT / "examples",
    }.items():
        copy_through(folder, tmp_path / name)
        sources = [path for path in folder.rglob("*.onnx") if path.stem != "unsorted_nodes"]
        assert sources
        for source in sources:
            before, after = onnx.load(source), onnx.load(tmp_path / name / source.relative_to(folder))
            for tensor in (*before.graph.initializer, *after.graph.initializer):
                tensor.ClearField("data_location")  # Loading external data sets it.
            assert after == before, source


@pytest.mark.parametrize(
    "dress", [lambda model: model, with_annotations, with_unknown_fields, with_empty_fields_present]
)
def test_every_kind_of_message(dress, round_trip):
    model = dress(everything())
    assert round_trip(model) == model


@pytest.mark.parametrize("count", [0, 5, 9001])
def test_every_element_type_in_raw_and_typed_fields(count, round_trip):
    model = model_of(tensors_of_every_type(count))
    assert round_trip(model) == model


def test_training_graphs(round_trip):
    model = everything()
    model.training_info.add(algorithm=model.graph).update_binding.add(key="gain", value="z")
    assert round_trip(model) == model


def test_ir_3_lists_initializers_where_it_did(round_trip):
    model = onnx.parser.parse_model("""<ir_version: 3, opset_import: ["" : 8]>
        g (float[1] b, float[1] x, float[1] a) => (float[1] y) <float[1] a = {1}, float[1] b = {2}, float[1] c = {3}>
        { y = Sum(x, a, b, c) }""")
    assert round_trip(model) == model


def test_nodes_are_sorted_also_by_what_subgraphs_read(round_trip):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1] x, bool c) => (float[1] y) {
          y = If(c) <then_branch = t () => (float[1] o) { o = Neg(i)  i = Abs(b) },
                     else_branch = e () => (float[1] o) { o = Neg(x) }>
          b = Relu(a)
          a = Exp(x)
        }""")
    result = round_trip(model)
    onnx.checker.check_model(result, full_check=True)
    assert [node.op_type for node in result.graph.node] == ["Exp", "Relu", "If"]


@pytest.mark.parametrize("doubles", [False, True])
def test_text_keeps_every_number(doubles, copy_through, tmp_path):
    wide = (TensorProto.DOUBLE, TensorProto.COMPLEX128)
    tensors = [tensor for tensor in tensors_of_every_type(5) if doubles or tensor.data_type not in wide]
    awkward = [0.1, 1 / 3, 1e-10, 16777216, np.inf, -np.inf, -0.0]
    tensors.append(numpy_helper.from_array(np.array(awkward, np.float32), "awkward/name"))
    tensors.append(numpy_helper.from_array(np.array(0.1, np.float16), "scalar"))
    if doubles:
        tensors.append(numpy_helper.from_array(np.array([*awkward, np.float32(0.1)], np.float64), "doubles"))
    onnx.save(model_of(tensors), tmp_path / "in.onnx")
    copy_through(tmp_path / "in.onnx", tmp_path / "text.onnxtxt")
    copy_through(tmp_path / "text.onnxtxt", tmp_path / "out.onnx")
    for before, after in zip(tensors, onnx.load(tmp_path / "out.onnx").graph.initializer, strict=True):
        want, got = numpy_helper.to_array(before), numpy_helper.to_array(after)
        assert (after.name, got.dtype, got.shape) == (before.name, want.dtype, want.shape)
        assert got.tolist() == want.tolist() if want.dtype == object else got.tobytes() == want.tobytes()


def through_text(model, copy_through, tmp_path):
    """The model as read back by onnxmill, and by onnx."""
    onnx.save(model, tmp_path / "in.onnx")
    copy_through(tmp_path / "in.onnx", tmp_path / "text.onnxtxt")
    copy_through(tmp_path / "text.onnxtxt", tmp_path / "out.onnx")
    return onnx.load(tmp_path / "out.onnx"), onnx.parser.parse_model((tmp_path / "text.onnxtxt").read_text())


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "COMPLEX64", "COMPLEX128", "FLOAT8E5M2"])
def test_text_keeps_subnormal_numbers(kind, copy_through, tmp_path):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(kind))
    limits = ml_dtypes.finfo(dtype)
    least, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
    numbers = np.array([least, -least, 3 * least, normal - least, normal]).astype(dtype)
    attributes = {"one": 1e-40, "many": [1e-45, -1e-39], "tensor": numpy_helper.from_array(numbers)}
    model = model_of([numpy_helper.from_array(numbers, "w")])
    model.graph.node.append(onnx.helper.make_node("Custom", [], ["y"], domain="my", **attributes))
    for result in through_text(model, copy_through, tmp_path):
        many, one, tensor = result.graph.node[0].attribute
        assert [one.f, *many.floats] == np.float32([1e-40, 1e-45, -1e-39]).tolist()
        for stored in (result.graph.initializer[0], tensor.t):
            assert numpy_helper.to_array(stored).tobytes() == numbers.tobytes()


def test_subnormal_numbers_as_people_write_them(copy_through, tmp_path):
    (tmp_path / "in.onnxtxt").write_text("""<ir_version: 10, opset_import: ["" : 21]> g (double[2] x) => (double[2] y)
        <float[3] double = {1e-40, -1.4E-45, 1e-60}, double[2] float = {1e-40, 5e-324}, string s = {"1e-40"},
         double[2] hint> { y = Elu <alpha = 1e-40> (x) }  # Nor is this " a string.""")
    copy_through(tmp_path / "in.onnxtxt", tmp_path / "out.onnx")
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert [numpy_helper.to_array(tensor).tolist() for tensor in graph.initializer] == [
        np.float32([1e-40, -1.4e-45, 0]).tolist(),
        [1e-40, 5e-324],
        "1e-40",
    ]
    assert graph.node[0].attribute[0].f == np.float32(1e-40)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(copy_through, tmp_path, encoding):
    text = '<ir_version: 10, opset_import: ["" : 21]> # é\r\ng () => (string s)\r\n<string s = {"é\r\n"}> {}\r\n'
    (tmp_path / "in.onnxtxt").write_bytes(text.encode(encoding))
    copy_through(tmp_path / "in.onnxtxt", tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx").graph.initializer[0].string_data == ["é\r\n".encode()]


def test_text_keeps_the_defaults_of_a_function(copy_through, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21, "my" : 1]>
        g (float[2] x) => (float[2] y) { y = my.F <unused = 1> (x) }
        <domain: "my", opset_import: ["" : 21]>
        F <unused, slope: float = 0.25> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }""")
    for result in through_text(model, copy_through, tmp_path):
        assert result.functions == model.functions


def test_text_holds_the_names_that_exporters_give_to_subgraphs_and_constants(copy_through, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]> g (bool c) => (float y) {
        y = If(c) <then_branch = t () => (float a) { a = Constant <value = float {1}> () },
                   else_branch = e () => (float b) { b = Constant <value = float {2}> () }> }""")
    first, second = (attribute.g for attribute in model.graph.node[0].attribute)
    first.name, second.name, first.node[0].attribute[0].t.name = "8k/torch-jit", "", "conv.b_0"
    for result in through_text(model, copy_through, tmp_path):
        branches = [attribute.g for attribute in result.graph.node[0].attribute]
        assert [(g.name, *g.node[0].attribute[0].t.float_data) for g in branches] == [("_8k_torch_jit", 1), ("_", 2)]


def test_text_refuses_a_list_of_tensors(copy_through, tmp_path):
    model = model_of([])
    model.graph.node.append(onnx.helper.make_node("Custom", [], ["y"], parts=[numpy_helper.from_array(np.ones(2))]))
    onnx.save(model, tmp_path / "in.onnx")
    assert 'attribute "parts"' in copy_through(tmp_path / "in.onnx", tmp_path / "out.onnxtxt", status=1).stderr


def test_text_refuses_what_it_cannot_hold(copy_through, tmp_path):
    onnx.save(everything(), tmp_path / "in.onnx")
    assert "sparse" in copy_through(tmp_path / "in.onnx", tmp_path / "out.onnxtxt", status=1).stderr
    assert not (tmp_path / "out.onnxtxt").exists()
