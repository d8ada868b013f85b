"""Each change rebuilds what it should and nothing else. `Project.build` also checks that a second build is idle."""

import shutil

import onnx
from consumers import (
    TWO_STAGES,
    files_in,
    last_op_of,
    node_count,
    offset_of,
    prepare_to_write,
    rule_that_uses,
    write,
    write_calibrated_model,
    write_inputs,
    write_model,
    write_sample,
    write_side_file,
)

pytest_plugins = ["consumers", "cmake_project"]


def touch(path):
    prepare_to_write(path)
    path.touch()


def test_changed_inputs(project):
    source, out = project.source, project.binary / "models"
    write_model(source / "a model.onnx")
    write_model(source / "big model.onnx", external=True)
    write_model(source / "other.onnx")
    write(source / "main pipeline.yaml", "version: 1\npasses: [{include: parts/shared part.yaml}]")
    write(source / "parts/shared part.yaml", "version: 1\npasses: [lift_constants]")
    write(source / "notes.txt", "")
    project.write_lists("""
        onnx_optimize(models ALL MODELS "a model.onnx" "big model.onnx" PIPELINE "main pipeline.yaml")
        onnx_optimize(others ALL MODELS other.onnx PIPELINE minimal DEPENDS notes.txt)""")
    project.configure()
    both = ["a model.onnx", "big model.onnx"]
    assert project.build() == [*both, "other.onnx"]
    assert files_in(out) == [*both, "big model.onnx.data"]

    write_model(source / "a model.onnx", offset=2)
    assert project.build() == ["a model.onnx"]
    assert offset_of(out / "a model.onnx") == 2

    write_side_file(source / "big model.onnx", offset=3)
    assert project.build() == ["big model.onnx"]
    assert offset_of(out / "big model.onnx") == 3

    assert node_count(out / "a model.onnx") == 2
    write(source / "parts/shared part.yaml", "version: 1\npasses: [{include: minimal}]")
    assert project.build() == both
    assert node_count(out / "a model.onnx") == 1

    shutil.rmtree(source / "parts")
    write(source / "main pipeline.yaml", "version: 1\npasses: [lift_constants]")
    assert project.build() == both
    assert node_count(out / "a model.onnx") == 2

    touch(source / "notes.txt")
    assert project.build() == ["other.onnx"]

    touch(project.prefix / "bin/onnxmill")
    assert project.build() == [*both, "other.onnx"]

    (source / "big model.onnx.data").unlink()
    write_model(source / "big model.onnx", offset=4)
    assert project.build() == ["big model.onnx"]
    assert files_in(out) == both


def test_changed_arguments(project):
    write_model(project.source / "a.onnx")
    write_model(project.source / "b.onnx")
    lists = "onnx_optimize(first ALL MODELS a.onnx PIPELINE minimal {})\nonnx_optimize(second ALL MODELS b.onnx)"
    project.write_lists(lists.format("SET fold_constants.skip_const_by_size=10"))
    project.configure()
    project.build()
    assert node_count(project.binary / "first/a.onnx") == 2

    for arguments, nodes in [("", 1), ("SKIP fold_constants", 2)]:
        project.write_lists(lists.format(arguments))
        assert project.build() == ["a.onnx"]
        assert node_count(project.binary / "first/a.onnx") == nodes


def test_deleted_outputs(project):
    write_model(project.source / "auto.onnx", external=True)
    write_model(project.source / "forced.onnx")
    write_model(project.source / "staged.onnx", external=True)
    write(project.source / "stages.yaml", TWO_STAGES)
    project.write_lists("""
        onnx_optimize(auto ALL MODELS auto.onnx OUTPUT_DIR out)
        onnx_optimize(forced ALL MODELS forced.onnx OUTPUT_DIR out EXTERNAL_DATA)
        onnx_optimize(staged ALL MODELS staged.onnx OUTPUT_DIR out PIPELINE stages.yaml)""")
    project.configure()
    project.build()
    out = project.binary / "out"
    models = ["auto.onnx", "forced.onnx", "small/staged.min.onnx", "staged.onnx"]
    outputs = [model + suffix for model in models for suffix in ("", ".data")]
    assert files_in(out) == outputs

    for output in outputs:
        (out / output).unlink()
        assert project.build() == [output.split("/")[-1].split(".")[0] + ".onnx"]
        assert files_in(out) == outputs

    project.run_build("--target", "clean")
    assert files_in(out) == []


def test_models_come_and_go(project):
    zoo, out = project.source / "zoo [1]", project.binary / "zoo"
    write_model(zoo / "x/model.onnx", offset=1)
    write_model(zoo / "y/model.onnx", offset=2, external=True)
    project.write_lists('onnx_optimize(zoo ALL DIRECTORY "zoo [1]")')
    project.configure()
    assert project.build() == ["x/model.onnx", "y/model.onnx"]
    assert [offset_of(out / folder / "model.onnx") for folder in "xy"] == [1, 2]

    write_model(zoo / "NEW.ONNX")
    assert project.build() == ["NEW.ONNX"]

    write(out / "mine.txt", "not an output")
    shutil.rmtree(zoo / "y")
    assert project.build() == []
    assert files_in(out) == ["NEW.ONNX", "mine.txt", "x/model.onnx"]


def test_a_pipeline_gains_and_loses_outputs(project):
    write_model(project.source / "sub/{name}.v2.onnx")
    write(project.source / "p.yaml", "version: 1\npasses: []")
    project.write_lists("""
        onnx_optimize(models ALL MODELS "sub/{name}.v2.onnx" PIPELINE p.yaml OUT_VAR files)
        file(WRITE "${CMAKE_BINARY_DIR}/files" "${files}")""")
    project.configure()
    out = project.binary / "models"
    for pipeline, outputs in [
        (TWO_STAGES, ["sub/{name}.v2.onnx", "small/sub/{name}.v2.min.onnx"]),
        ("version: 1\npasses: [lift_constants]", ["sub/{name}.v2.onnx"]),
    ]:
        write(project.source / "p.yaml", pipeline)
        assert project.build() == ["sub/{name}.v2.onnx"]
        assert files_in(out) == sorted(outputs)
        assert (project.binary / "files").read_text().split(";") == [str(out / output) for output in outputs]


def test_calibration_samples(project):
    write_calibrated_model(project.source / "a.onnx")
    write_sample(project.source / "a.inputs.0.npz")
    project.write_lists("onnx_optimize(small ALL MODELS a.onnx PIPELINE int8_calibrated)")
    project.configure()
    project.build()

    for name in ("a.inputs.0.npz", "a.inputs.1.npz"):
        write_sample(project.source / name)
        assert project.build() == ["a.onnx"]


def test_a_target_and_what_it_extends(project):
    write_model(project.source / "a.onnx")
    write(project.source / "npu.yaml", "extends: base.yaml")
    write(project.source / "base.yaml", "version: 1")
    project.write_lists("""
        onnx_optimize(own ALL MODELS a.onnx TARGET npu.yaml)
        onnx_optimize(named MODELS a.onnx TARGET tract)""")
    project.configure()
    assert project.build() == ["a.onnx"]
    assert project.build() == []
    write(project.source / "base.yaml", "last_opset: 11")
    assert project.build() == ["a.onnx"]
    assert onnx.load(project.binary / "own/a.onnx").opset_import[0].version == 11


def test_a_file_that_an_option_names(project):
    write_model(project.source / "a.onnx")
    write(project.source / "config/p.yaml", "passes: [{apply_rules: {file: house rules.yaml}}]")
    write(project.source / "made.yaml", f"passes: [{{apply_rules: {{file: {project.binary}/made rules.yaml}}}}]")
    write(project.source / "config/house rules.yaml", rule_that_uses("Sum"))
    write(project.source / "other rules.yaml", rule_that_uses("Sum"))
    project.write_lists("""
        onnx_optimize(named ALL MODELS a.onnx PIPELINE config/p.yaml)
        onnx_optimize(set ALL MODELS a.onnx PIPELINE config/p.yaml SET "apply_rules.file=other rules.yaml")
        add_custom_command(OUTPUT "made rules.yaml" DEPENDS "other rules.yaml" VERBATIM
          COMMAND ${CMAKE_COMMAND} -E copy "${CMAKE_SOURCE_DIR}/other rules.yaml" "made rules.yaml")
        onnx_optimize(made ALL MODELS a.onnx PIPELINE made.yaml DEPENDS "${CMAKE_BINARY_DIR}/made rules.yaml")""")
    project.configure()

    def build():
        return len(project.build()), [last_op_of(project.binary / name / "a.onnx") for name in ("named", "set", "made")]

    assert build() == (3, ["Sum", "Sum", "Sum"])
    write(project.source / "config/house rules.yaml", rule_that_uses("Max"))
    assert build() == (1, ["Max", "Sum", "Sum"])
    write(project.source / "other rules.yaml", rule_that_uses("Min"))
    assert build() == (2, ["Max", "Min", "Min"])


def test_output_that_fails_verification_is_kept(one_project):
    project = one_project
    write_model(project.source / "a.onnx")
    write(project.source / "strict.yaml", "version: 1\npasses: [convert_float16]\nverify: {max_error: 1e-9}")
    project.write_lists('onnx_optimize(m ALL MODELS a.onnx PIPELINE strict.yaml KEEP_FAILED "not good")')
    project.configure()
    assert "verification failed" in project.run_build(succeeds=False)
    assert {"a.onnx", "a.inputs.0.npz"} <= set(files_in(project.binary / "not good"))


def test_verification_data(project):
    for name in ("a", "b", "unverified"):
        write_model(project.source / f"{name}.onnx")
    write_inputs(project.source / "a.inputs.npz", 1)
    write(project.source / "verified.yaml", "version: 1\npasses: [{include: minimal}]\nverify: true")
    project.write_lists("""
        onnx_optimize(by_flag ALL MODELS a.onnx VERIFY)
        onnx_optimize(by_pipeline ALL MODELS b.onnx PIPELINE verified.yaml)
        onnx_optimize(unverified ALL MODELS unverified.onnx)""")
    project.configure()
    project.build()

    write_inputs(project.source / "a.inputs.npz", 2)
    assert project.build() == ["a.onnx"]

    write_inputs(project.source / "b.inputs.0.npz", 1)
    write_inputs(project.source / "unverified.inputs.npz", 1)
    assert project.build() == ["b.onnx"]

    write_inputs(project.source / "a.npz", 1)
    assert project.build() == ["a.onnx"]

    (project.source / "a.inputs.npz").unlink()
    assert project.build() == ["a.onnx"]

    touch(project.prefix / "bin/onnxmill-verify-worker")
    assert project.build() == ["a.onnx", "b.onnx"]


def test_generated_models_and_pipelines(project):
    write_model(project.source / "seed.onnx")
    write(project.source / "seed.yaml", TWO_STAGES)
    write(project.source / "sub/CMakeLists.txt", "onnx_optimize(last ALL MODELS ${first} BASE_DIR ${CMAKE_BINARY_DIR})")
    project.write_lists("""
        foreach(kind onnx yaml)
          add_custom_command(OUTPUT made.${kind} DEPENDS seed.${kind} VERBATIM
            COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/seed.${kind} made.${kind})
        endforeach()
        onnx_optimize(first ALL MODELS made.onnx PIPELINE made.yaml EXTERNAL_DATA OUT_VAR first
          OUTPUTS {dir}/{name} small/{dir}/{stem}.min.onnx)
        add_subdirectory(sub)""")
    project.configure()
    every = ["first/made.onnx", "first/small/made.min.onnx", "made.onnx"]
    assert project.build() == every

    write_model(project.source / "seed.onnx", offset=5)
    assert project.build() == every
    assert offset_of(project.binary / "sub/last/first/small/made.min.onnx") == 5


def test_a_bad_model_fails_every_build_until_it_is_mended(project):
    model = project.source / "a.onnx"
    write_model(model, external=True)
    project.write_lists("onnx_optimize(models ALL MODELS a.onnx)")
    project.configure()
    project.build()

    write(project.source / "a.onnx.data", "short")
    for _ in range(2):
        output = project.run_build(succeeds=False)
        assert any("a.onnx.data" in line and "--depfile" not in line for line in output.splitlines()), output

    write_side_file(model, offset=7)
    assert project.build() == ["a.onnx"]
    assert offset_of(project.binary / "models/a.onnx") == 7


def test_only_what_the_build_wrote_is_deleted(one_project):
    source = one_project.source
    for name in ("a.onnx", "mine/a.onnx"):
        write_model(source / name)
    for folder in ("mine", "out"):  # The first is a mistake, which is noticed before anything is built.
        one_project.write_lists(f"onnx_optimize(t ALL MODELS a.onnx OUTPUT_DIR ${{CMAKE_SOURCE_DIR}}/{folder})")
        one_project.configure()
    assert files_in(source / "mine") == ["a.onnx"]


def test_a_name_with_an_equals_sign(project):
    model = project.source / "lr=1/epoch=3.onnx"
    write_model(model, external=True)
    project.write_lists("onnx_optimize(t ALL MODELS lr=1/epoch=3.onnx)")
    project.configure()
    project.build()
    write_side_file(model, offset=3)
    assert project.build() == ["lr=1/epoch=3.onnx"]
