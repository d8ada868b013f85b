"""The Bazel rules, under each supported Bazel."""

import base64
import hashlib
import json
import re
import shutil
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from consumers import (
    ROOT,
    TWO_STAGE_OUTPUTS,
    TWO_STAGES,
    files_in,
    last_op_of,
    node_count,
    offset_of,
    rule_that_uses,
    write,
    write_calibrated_model,
    write_inputs,
    write_model,
    write_sample,
    write_side_file,
)

pytest_plugins = ["consumers", "bazel_workspace"]


def test_the_example_builds_in_the_sandbox_and_then_from_the_cache(workspace):
    cache = f"--disk_cache={workspace.folder}/disk_cache"
    spawns = workspace.spawns("test", "//:all", cache, "--spawn_strategy=sandboxed", "--test_output=errors")
    assert {spawn["runner"] for spawn in spawns} <= {"linux-sandbox", "processwrapper-sandbox"}
    actions = [spawn for spawn in spawns if spawn["mnemonic"] == "OnnxOptimize"]
    assert len(actions) == 5
    for action in actions:
        assert [word for word in action["commandArgs"] if re.search("(^|=)/", word)] == []
        assert not action.get("environmentVariables")
        inputs = {file["path"].rpartition("/")[2] for file in action["inputs"]}
        assert inputs >= {"onnxmill", "onnxmill-verify-worker", "libtbb.so.12", "libstdc++.so.6"}
    assert files_in(workspace.bin / "zoo") == files_in(ROOT / "examples/models")
    assert files_in(workspace.bin / "clip") == ["clip_text_extdata_ts17.onnx", "clip_text_extdata_ts17.onnx.data"]
    assert workspace.spawns("test", "//:all", cache, "--spawn_strategy=sandboxed") == []

    workspace.bazel("clean")
    again = workspace.spawns("test", "//:all", cache, "--spawn_strategy=sandboxed")
    assert [spawn["runner"] for spawn in again] == ["disk cache hit"] * len(spawns)


def test_calibration_samples(workspace):
    source = workspace.package(
        "samples",
        """onnx_optimize(name = "out", srcs = ["a.onnx"], builtin_pipeline = "int8_calibrated", data = glob(["*.npz"]))""",
    )
    write_calibrated_model(source / "a.onnx")
    for name in ("a.inputs.0.npz", "a.inputs.0.npz", "a.inputs.1.npz"):
        write_sample(source / name)
        assert workspace.build("//samples:out") == ["a.onnx"]
    assert "MatMulInteger" in {node.op_type for node in onnx.load(workspace.bin / "samples/out/a.onnx").graph.node}


def test_each_change_rebuilds_what_it_should(workspace):
    source = workspace.package(
        "changes",
        """
        onnx_optimize(name = "out", srcs = glob(["**/*.onnx"]), pipeline = "main.yaml", verify = True,
          data = glob(["**/*.data", "**/*.npz", "part.yaml"]), external_data = True)""",
    )
    out = workspace.bin / "changes/out"
    write_model(source / "a model.onnx")
    write_model(source / "sub/big.onnx", external=True)
    write_inputs(source / "a model.inputs.npz", 1)
    write(source / "main.yaml", "version: 1\npasses: [{include: part.yaml}]")
    write(source / "part.yaml", "version: 1\npasses: []")
    both = ["a model.onnx", "big.onnx"]
    assert workspace.build("//changes:out") == both
    assert workspace.build("//changes:out") == []
    assert files_in(out) == ["a model.onnx", "a model.onnx.data", "sub/big.onnx", "sub/big.onnx.data"]

    write_model(source / "a model.onnx", offset=2)
    assert workspace.build("//changes:out") == ["a model.onnx"]

    write_side_file(source / "sub/big.onnx", offset=3)
    assert workspace.build("//changes:out") == ["big.onnx"]
    assert [offset_of(out / "a model.onnx"), offset_of(out / "sub/big.onnx")] == [2, 3]

    write_inputs(source / "a model.inputs.npz", 2)
    assert workspace.build("//changes:out") == ["a model.onnx"]

    write(source / "part.yaml", "version: 1\npasses: [{include: minimal}]")
    assert workspace.build("//changes:out") == both
    assert node_count(out / "sub/big.onnx") == 1

    (out / "sub/big.onnx.data").unlink()
    assert workspace.build("//changes:out") == ["big.onnx"]

    write_model(source / "new.onnx")
    assert workspace.build("//changes:out") == ["new.onnx"]

    with (workspace.prefix / "bin/onnxmill").open("ab") as tool:
        tool.write(b"\0")
    assert workspace.build("//changes:out") == [*both, "new.onnx"]


def test_outputs_feed_other_rules(workspace):
    source = workspace.package(
        "chain",
        f"""
        genrule(name = "export", srcs = ["seed"], outs = ["made.onnx"], cmd = "cp $< $@")
        onnx_optimize(name = "first", srcs = [":export"], data = ["made.onnx.data"], pipeline = "stages.yaml",
          outputs = {TWO_STAGE_OUTPUTS}, external_data = True, verify = True)
        onnx_optimize(name = "second", srcs = [":first"], builtin_pipeline = "minimal", skip = ["fold_constants"])
        onnx_optimize(name = "third", srcs = [":second"], set = {{"fold_constants.skip_const_by_size": "10"}})
        onnx_verify_test(name = "first_test", optimized = ":first", size = "small")
        onnx_verify_test(name = "second_test", optimized = ":second", size = "small")
        load(":reader.bzl", "reader_test")
        reader_test(name = "reader", data = [":first"], size = "small")""",
    )
    write(
        source / "reader.bzl",
        """
def _impl(ctx):
    ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\\ncd chain/first && ls made.onnx made.onnx.data", True)
    return [DefaultInfo(runfiles = ctx.attr.data[0][DefaultInfo].default_runfiles)]

reader_test = rule(_impl, attrs = {"data": attr.label_list()}, test = True)
""",
    )
    write_model(source / "made.onnx", offset=4, external=True)
    (source / "made.onnx").rename(source / "seed")
    write(source / "stages.yaml", TWO_STAGES)
    workspace.bazel("test", "//chain:all", "--test_output=errors")
    out = workspace.bin / "chain/third"
    assert {name: (offset_of(out / name), node_count(out / name)) for name in files_in(out)} == {
        "made.onnx": (4, 2),
        "small/made.min.onnx": (4, 1),
    }


def test_extra_files_go_with_the_outputs(workspace):
    source = workspace.package(
        "extras",
        """
        genrule(name = "vocabulary", outs = ["hub/vocab.txt"], cmd = "echo made > $@")
        onnx_optimize(name = "first", srcs = ["hub/onnx/a.onnx"], strip_prefix = "hub",
          extra_files = ["hub/config.json", ":vocabulary"])
        onnx_optimize(name = "second", srcs = [":first"], external_data = True)""",
    )
    out = workspace.bin / "extras/second"
    write_model(source / "hub/onnx/a.onnx")
    for text, optimized in [("old", ["a.onnx", "a.onnx"]), ("new", [])]:
        write(source / "hub/config.json", text)
        assert workspace.build("//extras:second") == optimized
        assert [(out / name).read_text() for name in ("config.json", "vocab.txt")] == [text, "made\n"]
    assert files_in(out) == ["config.json", "onnx/a.onnx", "onnx/a.onnx.data", "vocab.txt"]


def test_a_prefix_under_the_temporary_directory_works_in_the_sandbox(workspace):
    source = workspace.package("hidden", 'onnx_optimize(name = "out", srcs = ["a.onnx"], verify = True)')
    write_model(source / "a.onnx")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        prefix = shutil.copytree(workspace.prefix, Path(folder, "prefix"))
        module = (workspace.root / "MODULE.bazel").read_text().replace("../../build/package/prefix", str(prefix))
        with workspace.module_file(module):
            assert workspace.build("//hidden:out", "--spawn_strategy=sandboxed") == ["a.onnx"]
            with (prefix / "lib/onnxmill/libonnxruntime.so.1").open("ab") as library:
                library.write(b"\0")
            assert workspace.build("//hidden:out", "--spawn_strategy=sandboxed") == ["a.onnx"]


def test_a_target_and_what_it_extends(workspace):
    source = workspace.package(
        "fitted",
        """
        onnx_optimize(name = "own", srcs = ["zoo/a.onnx"], target = "npu.yaml", data = ["base.yaml"])
        onnx_optimize_directory(name = "named", srcs = ["zoo/a.onnx"], strip_prefix = "zoo", target = "tract")""",
    )
    write_model(source / "zoo/a.onnx")
    write(source / "npu.yaml", "extends: base.yaml")
    for opset in (12, 11):
        write(source / "base.yaml", f"last_opset: {opset}")
        workspace.bazel("build", "//fitted:all")
        assert onnx.load(workspace.bin / "fitted/own/zoo/a.onnx").opset_import[0].version == opset
    assert files_in(workspace.bin / "fitted/named") == ["a.onnx"]


def test_a_file_that_an_option_names(workspace):
    """A generated model or file of rules lies in another tree than the pipeline."""
    source = workspace.package(
        "house",
        """
        genrule(name = "model", srcs = ["zoo/a.onnx"], outs = ["made/zoo/a.onnx"], cmd = "cp $< $@")
        genrule(name = "rules", srcs = ["config/house.yaml"], outs = ["config/made.yaml"], cmd = "cp $< $@")
        onnx_optimize(name = "plain", srcs = ["zoo/a.onnx"], strip_prefix = "zoo", pipeline = "config/p.yaml",
          data = ["config/house.yaml"])
        onnx_optimize(name = "made_model", srcs = [":model"], strip_prefix = "made/zoo", pipeline = "config/p.yaml",
          data = ["config/house.yaml"])
        onnx_optimize(name = "made_rules", srcs = ["zoo/a.onnx"], strip_prefix = "zoo", pipeline = "config/q.yaml",
          data = [":rules"])
        onnx_optimize(name = "set", srcs = ["zoo/a.onnx"], strip_prefix = "zoo", pipeline = "config/p.yaml",
          data = [":rules"], set = {"apply_rules.file": "$(location :rules)"})
        onnx_optimize_directory(name = "folder", srcs = ["zoo/a.onnx"], strip_prefix = "zoo", pipeline = "config/p.yaml",
          data = ["config/house.yaml"])
        onnx_optimize(name = "forgotten", srcs = ["zoo/a.onnx"], pipeline = "config/p.yaml", tags = ["manual"])""",
    )
    write_model(source / "zoo/a.onnx")
    write(source / "config/p.yaml", "passes: [{apply_rules: {file: house.yaml}}]")
    write(source / "config/q.yaml", "passes: [{apply_rules: {file: made.yaml}}]")
    for op_type in ("Sum", "Max"):
        write(source / "config/house.yaml", rule_that_uses(op_type))
        workspace.bazel("build", "//house:all", "--spawn_strategy=sandboxed")
        for name in ("plain", "made_model", "made_rules", "set", "folder"):
            assert last_op_of(workspace.bin / "house" / name / "a.onnx") == op_type, name
    assert "house.yaml" in workspace.bazel("build", "//house:forgotten", "--spawn_strategy=sandboxed", succeeds=False)


def test_directories(workspace):
    source = workspace.package(
        "folders",
        """
        onnx_optimize_directory(name = "first", srcs = glob(["zoo/**"]), strip_prefix = "zoo", copy_extra = True,
          pipeline = "stages.yaml")
        onnx_optimize_directory(name = "second", srcs = [":first"], verify = True)
        onnx_optimize_directory(name = "whole", srcs = ["zoo"], external_data = "never")""",
    )
    write_model(source / "zoo/a/m.onnx", offset=6, external=True)
    write(source / "zoo/a/config.json", "{}")
    write(source / "stages.yaml", TWO_STAGES)
    workspace.bazel("build", "//folders:all")
    out = workspace.bin / "folders"
    models = ["a/m.onnx", "a/m.onnx.data", "small/a/m.min.onnx", "small/a/m.min.onnx.data"]
    assert set(files_in(out / "first")) >= {"a/config.json", *models}
    assert files_in(out / "second") == models
    assert files_in(out / "whole") == ["a/m.onnx"]
    assert offset_of(out / "second/a/m.onnx") == offset_of(out / "whole/a/m.onnx") == 6


def test_the_verify_test_fails_on_a_difference_beyond_its_tolerance(workspace):
    source = workspace.package(
        "differs",
        """
        onnx_verify_test(name = "strict", original = "a.onnx", optimized = "b.onnx", data = ["b.onnx.data"])
        onnx_verify_test(name = "lax", original = "a.onnx", optimized = "b.onnx", data = ["b.onnx.data"],
          atol = "0.6", rtol = "0", samples = 2, seed = 3, ranges = {"x": "-2,2"}, allow = ["names"])
        onnx_verify_test(name = "huge_inputs", original = "a.onnx", optimized = "b.onnx", data = ["b.onnx.data"],
          inputs = ["huge.npz"])""",
    )
    write_model(source / "a.onnx", offset=1)
    write_model(source / "b.onnx", offset=1.5, external=True)
    write_inputs(source / "huge.npz", 1e9)
    output = workspace.bazel("test", "//differs:all", succeeds=False)
    verdicts = dict(re.findall(r"^//differs:(\w+) +(\w+)", output, re.MULTILINE))
    assert verdicts == {"strict": "FAILED", "lax": "PASSED", "huge_inputs": "PASSED"}, output


def test_the_verify_test_names_its_allow_and_takes_limits_and_a_runtime(workspace):
    source = workspace.package(
        "lossy",
        """
        onnx_verify_test(name = "plain", original = "a.onnx", optimized = "b.onnx")
        onnx_verify_test(name = "allowed", original = "a.onnx", optimized = "b.onnx", allow = ["precision"],
          runtime = "runtime.so", min_cosine = "0.99", min_top1 = "0.5", max_kl = "0.1")
        onnx_verify_test(name = "limited", original = "a.onnx", optimized = "b.onnx", allow = ["precision"],
          max_error = "1e-6")""",
    )
    for name, body in [("a", "y = Identity(x)"), ("b", "h = Cast<to = 10>(x)  y = Cast<to = 1>(h)")]:
        text = f'<ir_version: 10, opset_import: ["": 21]> g (float[N,8] x) => (float[N,8] y) {{ {body} }}'
        onnx.save(onnx.parser.parse_model(text), source / f"{name}.onnx")
    (source / "runtime.so").symlink_to(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")))
    # The sandbox would hide the library that the link leads to, if the checkout is under /tmp.
    output = workspace.bazel("test", "//lossy:all", "--test_output=all", "--strategy=TestRunner=local", succeeds=False)
    verdicts = dict(re.findall(r"^//lossy:(\w+) +(\w+)", output, re.MULTILINE))
    assert verdicts == {"plain": "FAILED", "allowed": "PASSED", "limited": "FAILED"}, output
    assert output.count('give this test allow = ["precision"]') == 1
    assert f"ONNX Runtime {onnxruntime.__version__}" in output


def test_mistakes_are_explained(workspace):
    mistakes = {
        'onnx_optimize(srcs = ["a.onnx"], pipeline = "p.yaml", builtin_pipeline = "minimal"': "not both",
        'onnx_optimize(srcs = ["a.onnx"], strip_prefix = "x"': "wrong/a.onnx is not under strip_prefix",
        'onnx_optimize(srcs = ["a.onnx"], outputs = ["{base}.onnx"]': "has a placeholder other than",
        'onnx_optimize(srcs = ["a.onnx", "x/a.onnx"], outputs = ["{name}"]': "would both be written to a.onnx",
        'onnx_optimize(srcs = ["p.yaml"]': "srcs holds no .onnx",
        'onnx_optimize(srcs = ["a.onnx"], pipeline = "p.yaml"': r"wrong/p.yaml:2:\d+: .*fold_constants",
        'onnx_optimize(srcs = ["big.onnx"]': r"wrong/big.onnx.*big.onnx.data",
        'onnx_optimize_directory(srcs = ["a.onnx"]': "srcs must be one directory",
        'onnx_verify_test(optimized = "a.onnx"': "give original too",
    }
    source = workspace.package("wrong", "\n".join(f'{call}, name = "t{i}")' for i, call in enumerate(mistakes)))
    write_model(source / "a.onnx")
    write_model(source / "x/a.onnx")
    write_model(source / "big.onnx", external=True)
    write(source / "p.yaml", "version: 1\npasses: [fold_konstants]")
    output = workspace.bazel("build", "//wrong:all", "--keep_going", succeeds=False)
    assert [reason for reason in mistakes.values() if not re.search(reason, output)] == [], output


def test_the_rules_and_the_tool_come_from_the_archive(workspace, archive):
    source = workspace.package("packed", 'onnx_optimize(name = "out", srcs = ["a.onnx"], verify = True)')
    write_model(source / "a.onnx")
    checksum = hashlib.sha256(archive.read_bytes())
    rules = f"""
bazel_dep(name = "onnxmill")
archive_override(
    module_name = "onnxmill",
    urls = ["{archive.as_uri()}"],
    integrity = "sha256-{base64.b64encode(checksum.digest()).decode()}",
    strip_prefix = "{archive.name.removesuffix(".tar.gz")}/share/onnxmill",
)
"""
    tool = f"""
onnxmill = use_extension("@onnxmill//bazel:extensions.bzl", "onnxmill")
onnxmill.archive(urls = ["{archive.as_uri()}"], sha256 = "{{}}")
"""
    command = ["build", "//packed:out", "--norepository_disable_download"]
    with workspace.module_file(rules):
        assert "onnxmill.prefix() or onnxmill.archive()" in workspace.bazel(*command, succeeds=False)
    with workspace.module_file(rules + tool.format("0" * 64)):
        assert "Checksum was" in workspace.bazel(*command, succeeds=False)
    with workspace.module_file(rules + tool.format(checksum.hexdigest())):
        workspace.bazel(*command)
    assert node_count(workspace.bin / "packed/out/a.onnx") == 1


def test_a_benchmark_baseline_is_recorded_checked_and_updated(workspace):
    """One repetition judges node counts and no time."""
    source = workspace.package(
        "timed",
        """
        onnx_optimize(name = "made", srcs = ["a model.onnx"], skip = ["fold_constants"], external_data = True)
        onnx_benchmark_test(name = "models", srcs = ["sub/big.onnx", ":made"], data = ["sub/big.onnx.data", "part.yaml"],
          pipeline = "main.yaml", baseline = "base line.json", filter = ["pipeline"], repetitions = 1, size = "small")
        onnx_benchmark_test(name = "graphs", sizes = [10, 20], baseline = "graphs.json", filter = ["fuse_pad"],
          repetitions = 1, threshold = "25")""",
    )
    write_model(source / "a model.onnx")
    write_model(source / "sub/big.onnx", external=True)
    write(source / "main.yaml", "version: 1\npasses: [{include: part.yaml}]")
    write(source / "part.yaml", "version: 1\npasses: [fold_constants]")

    def record(target, file):
        workspace.bazel("run", f"//timed:{target}.update")
        return sorted(item["input"] for item in json.loads((source / file).read_text())["benchmarks"])

    assert record("models", "base line.json") == ["a model.onnx", "sub/big.onnx"]
    assert record("graphs", "graphs.json") == ["10", "20"]
    assert workspace.bazel("test", "//timed:all", "--test_output=all").count("Compared 2 benchmarks.") == 2

    write(source / "part.yaml", "version: 1\npasses: []")
    output = workspace.bazel("test", "//timed:models", "--test_output=errors", succeeds=False)
    assert "pipeline/main: more nodes" in output
    record("models", "base line.json")
    workspace.bazel("test", "//timed:models")


def test_a_benchmark_tracks_the_error_of_the_outputs(workspace):
    source = workspace.package(
        "tracked",
        """
        onnx_benchmark_test(name = "t", srcs = ["a.onnx"], data = ["a.inputs.0.npz"], pipeline = "p.yaml", inference = True,
          target = "npu.yaml", baseline = "t.json", filter = ["inference"], repetitions = 1, size = "small")""",
    )
    write_calibrated_model(source / "a.onnx")
    write_sample(source / "a.inputs.0.npz")
    write(source / "npu.yaml", "extends: onnxruntime")
    write(source / "p.yaml", "passes: [{include: default}]")
    workspace.bazel("run", "//tracked:t.update")
    workspace.bazel("test", "//tracked:t", "--test_output=errors")
    write(source / "p.yaml", "passes: [{include: float16}]")
    output = workspace.bazel("test", "//tracked:t", "--test_output=errors", succeeds=False)
    assert "regression: inference/main: more error" in output


def test_the_build_shows_warnings_but_no_table(workspace):
    source = workspace.package("warns", 'onnx_optimize(name = "out", srcs = ["a.onnx"], pipeline = "p.yaml")')
    write_model(source / "a.onnx")
    write(source / "p.yaml", "passes: [fold_constants]\nkeep: {values: [misspelt]}")
    output = workspace.bazel("build", "//warns:out")
    assert re.search('warning: .*a.onnx: .*"misspelt"', output) and "Nodes" not in output
