import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from runtime import assert_same_results, random_feeds

WEIGHTS = {"w": np.arange(2048, dtype=np.float32).reshape(2, 1024), "b": np.arange(1024, dtype=np.float32)}


def make_model():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1,2] x) => (float[32,32] y) { p = MatMul(x, w)  q = Add(p, b)  y = Reshape(q, shape) }""")
    arrays = WEIGHTS | {"shape": np.array([32, 32])}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    return model


def save_external(path, location="weights.bin"):
    (path.parent / location).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(make_model(), path, save_as_external_data=True, location=location, size_threshold=0)
    return path


def places(path):
    """By name, where each external initializer lies."""
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return {
        t.name: {e.key: e.value for e in t.external_data} for t in tensors if t.data_location == TensorProto.EXTERNAL
    }


def assert_right(path):
    onnx.checker.check_model(path, full_check=True)
    assert_same_results(make_model(), path, random_feeds(make_model()))


def edit_entry(path, key, value):
    model = onnx.load(path, load_external_data=False)
    next(entry for entry in model.graph.initializer[0].external_data if entry.key == key).value = value
    path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize(
    ("external", "save", "expected"),
    [
        (False, "{}", None),
        (True, "{}", {"w": 0, "b": 8192}),
        (True, "{external_data: never}", None),
        (False, "{external_data: always}", {"w": 0, "b": 8192}),
        (False, "{external_data: always, size_threshold: 5000}", {"w": 0}),
        (False, "{external_data: always, size_threshold: 0}", {"w": 0, "b": 8192}),
        (False, "{external_data: always, size_threshold: 1MiB}", {}),
    ],
)
def test_where_weights_go(external, save, expected, copy_through, tmp_path):
    source, result = tmp_path / "in.onnx", tmp_path / "out/model.onnx"
    save_external(source, "sub/weights.bin") if external else onnx.save(make_model(), source)
    copy_through(source, result, save=save)
    assert (tmp_path / "out/model.onnx.data").exists() == (expected is not None)
    assert {name: int(place["offset"]) for name, place in places(result).items()} == (expected or {})
    assert {place["location"] for place in places(result).values()} <= {"model.onnx.data"}
    assert_right(result)


@pytest.mark.parametrize(
    ("alignment", "offsets"), [(1, [0, 1031, 6032]), (64, [0, 1088, 6144]), (4096, [0, 4096, 9104])]
)
def test_tensors_at_least_as_large_as_the_alignment_are_aligned(alignment, offsets, copy_through, tmp_path):
    tensors = [numpy_helper.from_array(np.full(size, 7, np.uint8), f"t{size}") for size in (1031, 5001, 1100)]
    onnx.save(helper.make_model(helper.make_graph([], "g", [], [], tensors)), tmp_path / "in.onnx")
    copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx", save=f"{{external_data: always, alignment: {alignment}}}")
    assert [int(place["offset"]) for place in places(tmp_path / "out.onnx").values()] == offsets
    assert [t.raw_data for t in onnx.load(tmp_path / "out.onnx").graph.initializer] == [t.raw_data for t in tensors]


def test_tensors_in_attributes_and_subgraphs(copy_through, tmp_path):
    big = numpy_helper.from_array(WEIGHTS["b"], "big")
    result = helper.make_tensor_value_info("o", TensorProto.FLOAT, [1024])
    stored = helper.make_graph([helper.make_node("Neg", ["big"], ["o"])], "stored", [], [result], [big])
    constant = helper.make_graph([helper.make_node("Constant", [], ["o"], value=big)], "constant", [], [result])
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]> g (bool c) => (float[1024] y) {}')
    model.graph.node.append(helper.make_node("If", ["c"], ["y"], then_branch=stored, else_branch=constant))
    source = tmp_path / "in.onnx"
    onnx.save(model, source, save_as_external_data=True, location="side", convert_attribute=True)
    copy_through(source, tmp_path / "out/m.onnx")
    assert (tmp_path / "out/m.onnx.data").stat().st_size == 8192
    assert_same_results(source, tmp_path / "out/m.onnx", random_feeds(model))


def test_download_cache_in_which_both_files_are_links(copy_through, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    snapshot.mkdir(parents=True)
    save_external(blobs / "model.onnx")
    for name, blob in {"model.onnx": "1f3a", "weights.bin": "9c0d"}.items():
        (blobs / name).rename(blobs / blob)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    copy_through(tmp_path / "snapshots/main", tmp_path / "out")
    assert not (tmp_path / "out/onnx/model.onnx.data").is_symlink()
    assert_right(tmp_path / "out/onnx/model.onnx")


def test_link_out_of_the_folder_needs_trust(copy_through, tmp_path):
    source = save_external(tmp_path / "models/in.onnx")
    shutil.move(tmp_path / "models/weights.bin", tmp_path / "elsewhere.bin")
    (tmp_path / "models/weights.bin").symlink_to(tmp_path / "elsewhere.bin")
    assert "outside the model's folder" in copy_through(source, tmp_path / "out.onnx", status=1).stderr
    copy_through(source, tmp_path / "out.onnx", "--trust", tmp_path / "elsewhere.bin")
    assert_right(tmp_path / "out.onnx")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("location", "missing.bin", "No such file"),
        ("location", "../weights.bin", "leaves the model's folder"),
        ("location", "sub/../../weights.bin", "leaves the model's folder"),
        ("location", "ABSOLUTE", "absolute path"),
        ("location", "", "names no valid side file"),
        ("offset", "9000", "which has only"),
        ("offset", str(2**64 - 1), "which has only"),
        ("offset", "-1", "not a number of bytes"),
        ("length", "12", "needs 8192"),
    ],
)
def test_bad_references(key, value, cause, copy_through, tmp_path):
    source = save_external(tmp_path / "models/in.onnx")
    shutil.copy(tmp_path / "models/weights.bin", tmp_path)
    edit_entry(source, key, value.replace("ABSOLUTE", str(tmp_path / "weights.bin")))
    stderr = copy_through(source, tmp_path / "out.onnx", status=1).stderr
    assert 'tensor "w"' in stderr
    assert cause in stderr
    assert not (tmp_path / "out.onnx").exists()


def test_offsets_past_4_gib(copy_through, tmp_path):
    source = save_external(tmp_path / "in.onnx")
    with (tmp_path / "weights.bin").open("r+b") as file:  # The hole takes no room.
        file.write(bytes(8192))
        file.seek(5 << 30)
        file.write(WEIGHTS["w"].tobytes())
    edit_entry(source, "offset", str(5 << 30))
    copy_through(source, tmp_path / "out.onnx")
    assert_right(tmp_path / "out.onnx")


def test_a_model_over_2_gib_cannot_be_one_file(copy_through, tmp_path):
    with (tmp_path / "hole.bin").open("wb") as file:
        file.truncate(2 << 30)
    tensor = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[2 << 30], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="hole.bin")
    (tmp_path / "in.onnx").write_bytes(
        helper.make_model(helper.make_graph([], "g", [], [], [tensor])).SerializeToString()
    )
    done = copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx", save="{external_data: never}", status=1)
    assert "2 GiB" in done.stderr
