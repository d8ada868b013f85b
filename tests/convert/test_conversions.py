"""What the text cases cannot show: large weights, metadata on nodes, wrong options and the built-in pipelines."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from runtime import all_nodes, assert_as_valid, assert_same_results, random_feeds


def run_passes(onnxmill, folder, model, *passes, status=0):
    onnx.save(model, folder / "in.onnx")
    (folder / "passes.yaml").write_text(json.dumps({"version": 1, "passes": passes}))
    done = onnxmill("run", folder / "in.onnx", "-o", folder / "out.onnx", "-p", folder / "passes.yaml", status=status)
    return (onnx.load(folder / "out.onnx") if status == 0 else None), done.stderr


def parse(graph, opset=21, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


@pytest.mark.parametrize(("name", "element"), [("float16", TensorProto.FLOAT16), ("bfloat16", TensorProto.BFLOAT16)])
def test_a_large_weight_is_rounded_bit_for_bit(onnxmill, tmp_path, name, element):
    weight = np.random.default_rng(0).integers(0, 2**32, 10007, dtype=np.uint32).view(np.float32)
    weight = np.where(np.abs(weight) <= 256, weight, np.float32(np.inf))
    model = parse("g (float[10007] x) => (float[10007] y) { y = Add(x, w) }", w=weight)

    result, _ = run_passes(onnxmill, tmp_path, model, {"convert_float16": {"to": name}})

    (stored,) = result.graph.initializer
    assert (stored.name, stored.data_type) == ("w", element)
    assert stored.raw_data == weight.astype(helper.tensor_dtype_to_np_dtype(element)).tobytes()


def test_a_weight_that_both_types_read_is_stored_once(onnxmill, tmp_path):
    graph = "g (float[999] x) => (float[999] y, float[999] z) { y = Mul(x, w)  z = Add(x, w) }"
    model = parse(graph, w=np.ones(999, np.float32))
    result, _ = run_passes(onnxmill, tmp_path, model, {"convert_float16": {"block_ops": ["Add"]}})
    assert [tensor.name for tensor in result.graph.initializer] == ["w"]
    assert_as_valid(model, result)


def test_new_nodes_inherit_metadata_which_can_then_be_stripped(onnxmill, tmp_path):
    model = parse("g (float[N,4] x) => (float[N,4] y) { y = LayerNormalization(x, s) }", s=np.ones(4, np.float32))
    for part in (model.graph.node[0], model.graph, model.graph.input[0], model.graph.initializer[0]):
        part.metadata_props.add(key="source", value="net.py:7")
        part.doc_string = "from net.py"

    lowered, _ = run_passes(onnxmill, tmp_path, model, {"convert_opset": {"target": 13}})
    assert len(lowered.graph.node) > 1
    assert all(node.metadata_props == model.graph.node[0].metadata_props for node in lowered.graph.node)

    stripped, _ = run_passes(onnxmill, tmp_path, lowered, "strip_metadata")
    assert b"net.py" not in stripped.SerializeToString()


def test_group_normalization_with_dynamic_channels_keeps_its_results(onnxmill, tmp_path):
    graph = "g (float[N,C,3] x) => (float[N,C,3] y) { y = GroupNormalization<num_groups = 2, epsilon = 0.5>(x, s, b) }"
    model = parse(graph, opset=18, s=np.float32([2, 3]), b=np.float32([0, 1]))
    for target in (13, 21):
        result, _ = run_passes(onnxmill, tmp_path, model, {"convert_opset": {"target": target}})
        onnx.checker.check_model(result, full_check=True)
        assert_same_results(model, result, random_feeds(model, [{"N": 2, "C": 4}, {"N": 1, "C": 6}]))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"convert_opset": {"target": 6}}, "7 to 29"),
        ({"convert_opset": {"target": 30}}, "7 to 29"),
        ({"set_input_shapes": {"inputs": {"x": [-2]}}}, "give a size from 0 up"),
        ({"extract": {"outputs": ["y", "y"]}}, "is listed twice"),
        ("rename", "needs `inputs` or `outputs`"),
    ],
    ids=str,
)
def test_wrong_options_are_pipeline_errors(onnxmill, tmp_path, step, message):
    model = parse("g (float[N] x) => (float[N] y) { y = Relu(x) }")
    _, messages = run_passes(onnxmill, tmp_path, model, step, status=2)
    assert message in messages
    assert not (tmp_path / "out.onnx").exists()


def test_variants_gives_what_the_three_pipelines_give(onnxmill, tmp_path):
    graph = "g (float[N,32] x) => (float[N,32] y) { h = MatMul(x, w)  n = LayerNormalization(h, s)  y = Gelu(n) }"
    weight = np.random.default_rng(0).standard_normal((32, 32), np.float32)
    model = parse(graph, w=weight, s=weight[0])
    onnx.save(model, tmp_path / "net.onnx")
    onnxmill("run", tmp_path / "net.onnx", "-o", tmp_path / "all", "-p", "variants")

    results = {}
    for pipeline, name in (("default", "net.onnx"), ("float16", "net.fp16.onnx"), ("opset13", "net.opset13.onnx")):
        onnxmill("run", tmp_path / "net.onnx", "-o", tmp_path / "alone.onnx", "-p", pipeline)
        results[pipeline] = onnx.load(tmp_path / "all" / name)
        assert results[pipeline] == onnx.load(tmp_path / "alone.onnx")
        assert_as_valid(model, results[pipeline])

    assert {tensor.data_type for tensor in results["float16"].graph.initializer} == {TensorProto.FLOAT16}
    assert results["opset13"].opset_import[0].version == 13
    assert "Gelu" not in {node.op_type for node in all_nodes(results["opset13"])}
    assert_same_results(model, results["opset13"], random_feeds(model, [{"N": 3}]))


@pytest.mark.parametrize(("has_devices", "ir_version"), [(True, 11), (False, 7)])
def test_only_a_device_configuration_keeps_the_ir_version_up(onnxmill, tmp_path, has_devices, ir_version):
    model = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    model.ir_version, model.model_version = 11, 210  # That number is encoded as the configuration's tag is.
    if has_devices:
        model.configuration.add(name="pair", num_devices=2)
    result, _ = run_passes(onnxmill, tmp_path, model, {"convert_opset": {"target": 13}})
    assert result.ir_version == ir_version
