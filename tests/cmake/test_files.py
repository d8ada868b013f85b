"""Getting every file that a program needs to where it looks for them: side files, tokenizers and configurations."""

import re

import pytest
from consumers import TWO_STAGES, files_in, offset_of, run, write, write_model, write_side_file

pytest_plugins = ["consumers", "cmake_project"]

PROGRAM = "int main(void) { return 0; }\n"
COPY_ALL = """
    add_custom_command(OUTPUT packed.done DEPENDS ${files} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E make_directory packed
      COMMAND ${CMAKE_COMMAND} -E copy ${files} packed
      COMMAND ${CMAKE_COMMAND} -E touch packed.done)
    add_custom_target(pack DEPENDS packed.done)"""


def test_the_variable_with_all_files_is_enough_to_load_the_models(project):
    write_model(project.source / "whole.onnx")
    write_model(project.source / "split.onnx", offset=2, external=True)
    write(project.source / "config.json", "{}")
    call = "onnx_optimize(m MODELS whole.onnx split.onnx EXTRA_FILES config.json FILES_VAR files)"
    project.write_lists(call + COPY_ALL)
    project.configure()
    packed = project.binary / "packed"
    assert project.build("--target", "pack") == ["split.onnx", "whole.onnx"]
    assert files_in(packed) == ["config.json", "split.onnx", "split.onnx.data", "whole.onnx"]
    assert offset_of(packed / "split.onnx") == 2

    write_model(project.source / "whole.onnx", offset=3, external=True)
    assert project.build("--target", "pack") == ["whole.onnx"]
    assert offset_of(packed / "whole.onnx") == 3


def test_a_generated_model_always_has_a_side_file_in_the_variable(project):
    write_model(project.source / "seed.onnx", offset=4)
    project.write_lists(
        """
        add_custom_command(OUTPUT made.onnx COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/seed.onnx made.onnx VERBATIM)
        onnx_optimize(m MODELS made.onnx FILES_VAR files)"""
        + COPY_ALL
    )
    project.configure()
    assert project.build("--target", "pack") == ["made.onnx"]
    assert (project.binary / "packed/made.onnx.data").read_bytes() == b""
    assert offset_of(project.binary / "packed/made.onnx") == 4


def test_each_stage_decides_on_its_side_files_and_a_surprise_fails(one_project):
    project = one_project
    write_model(project.source / "a.onnx")
    stages = TWO_STAGES.replace("from: plain,", "from: plain, save: {external_data: always},")
    write(project.source / "p.yaml", stages)
    project.write_lists("onnx_optimize(m ALL MODELS a.onnx PIPELINE p.yaml FILES_VAR files)" + COPY_ALL)
    project.configure()
    project.build("--target", "pack")
    assert files_in(project.binary / "packed") == ["a.min.onnx", "a.min.onnx.data", "a.onnx"]

    write(project.source / "p.yaml", "passes: []\noverrides: [{match: a.onnx, save: {external_data: always}}]")
    for _ in range(2):
        assert "Add EXTERNAL_DATA" in " ".join(project.run_build(succeeds=False).split())


def test_a_change_to_one_model_leaves_what_depends_on_the_others(project):
    for name in "ab":
        write_model(project.source / f"{name}.onnx", external=True)
    project.write_lists("""
        onnx_optimize(m MODELS a.onnx b.onnx)
        foreach(name a b)
          add_custom_command(OUTPUT ${name}.done COMMAND ${CMAKE_COMMAND} -E touch ${name}.done
            DEPENDS ${CMAKE_BINARY_DIR}/m/${name}.onnx COMMENT "Reading ${name}")
        endforeach()
        add_custom_target(readers ALL DEPENDS a.done b.done)""")
    project.configure()
    project.build()
    write_side_file(project.source / "b.onnx", offset=2)
    assert re.findall(r"Reading (\w)", project.run_build()) == ["b"]


def test_the_other_files_of_a_directory(project, tmp_path):
    zoo, out = project.source / "zoo", project.binary / "zoo"
    write_model(zoo / "en/model.onnx", external=True)
    for name in ("en/tokenizer.json", "en/a config.json", ".git/HEAD"):
        write(zoo / name, name)
    project.write_lists("onnx_optimize(zoo DIRECTORY zoo COPY_EXTRA INSTALL share)")
    project.configure()
    project.build()
    models = ["en/model.onnx", "en/model.onnx.data"]
    assert files_in(out) == ["en/a config.json", *models, "en/tokenizer.json"]

    write(zoo / "en/tokenizer.json", "new")
    assert project.build() == []
    assert (out / "en/tokenizer.json").read_text() == "new"

    (out / "en/tokenizer.json").unlink()
    assert project.build() == []
    (zoo / "en/a config.json").rename(zoo / "vocab.txt")
    assert project.build() == []
    run(project.cmake, "--install", project.binary, "--prefix", tmp_path / "installed")
    assert files_in(out) == files_in(tmp_path / "installed/share") == [*models, "en/tokenizer.json", "vocab.txt"]


def test_a_pipeline_may_ask_for_the_other_files(one_project):
    write_model(one_project.source / "zoo/m.onnx", external=True, side_file="weights.bin")
    write(one_project.source / "zoo/config.json", "{}")
    write(one_project.source / "p.yaml", "passes: []\ncopy_extra: true")
    one_project.write_lists("onnx_optimize(zoo ALL DIRECTORY zoo PIPELINE p.yaml)")
    one_project.configure()
    one_project.build()
    assert files_in(one_project.binary / "zoo") == ["config.json", "m.onnx", "m.onnx.data"]


def test_copies_beside_a_program_follow_the_outputs(project):
    zoo, beside = project.source / "zoo", project.binary / "app/bin/my models"
    write_model(zoo / "a.onnx", external=True)
    write_model(zoo / "sub/b.onnx")
    write(zoo / "vocab.txt", "")
    write(project.source / "app/main.c", PROGRAM)
    write(
        project.source / "app/CMakeLists.txt",
        """
        add_executable(app main.c)
        set_target_properties(app PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
        onnx_copy_beside(app zoo SUBFOLDER "my models")""",
    )
    project.write_lists("onnx_optimize(zoo DIRECTORY zoo COPY_EXTRA)\nadd_subdirectory(app)", languages="C")
    project.configure()
    assert project.build("--target", "app") == ["a.onnx", "sub/b.onnx"]
    every = ["a.onnx", "a.onnx.data", "sub/b.onnx", "vocab.txt"]
    assert files_in(beside) == every

    write_side_file(zoo / "a.onnx", offset=5)
    assert project.build() == ["a.onnx"]
    assert offset_of(beside / "a.onnx") == 5

    (beside / "a.onnx.data").unlink()
    assert project.build() == []
    assert files_in(beside) == every

    write(beside / "mine.txt", "")
    (zoo / "a.onnx").unlink()
    (zoo / "a.onnx.data").unlink()
    project.build()
    assert files_in(beside) == ["mine.txt", "sub/b.onnx", "vocab.txt"]


def test_each_configuration_gets_its_copies(one_project):
    project = one_project
    project.generator = ["-G", "Ninja Multi-Config"]
    write_model(project.source / "a.onnx", external=True)
    write(project.source / "main.c", PROGRAM)
    project.write_lists("onnx_optimize(m MODELS a.onnx)\nadd_executable(app main.c)\nonnx_copy_beside(app m)", "C")
    project.configure()
    assert [project.build("--config", name) for name in ("Debug", "Release")] == [["a.onnx"], []]
    for name in ("Debug", "Release"):
        assert files_in(project.binary / name) == ["a.onnx", "a.onnx.data", "app"]


def test_a_copy_never_replaces_an_input(one_project):
    project = one_project
    write_model(project.binary / "a.onnx")
    original = (project.binary / "a.onnx").read_bytes()
    write(project.source / "main.c", PROGRAM)
    project.write_lists("onnx_optimize(m MODELS a.onnx)\nadd_executable(app main.c)\nonnx_copy_beside(app m)", "C")
    project.configure()
    assert "give a SUBFOLDER" in " ".join(project.run_build(succeeds=False).split())
    assert (project.binary / "a.onnx").read_bytes() == original


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("nothing m", "there is no target of that name"),
        ("m m", "must be a program or a library"),
        ("app", "name at least one target"),
        ("app app", '"app" is not the target of an earlier onnx_optimize()'),
        ("app m SUBFOLDER /models", "SUBFOLDER needs a relative path"),
    ],
)
def test_wrong_arguments_of_copy_beside(one_project, arguments, reason):
    write_model(one_project.source / "a.onnx")
    setup = "onnx_optimize(m MODELS a.onnx)\nadd_executable(app IMPORTED)\n"
    one_project.write_lists(f"{setup}onnx_copy_beside({arguments})")
    assert reason in " ".join(one_project.configure(succeeds=False).split())
