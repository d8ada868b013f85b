"""The arguments of onnx_optimize(), right and wrong."""

import re

import pytest
from consumers import TWO_STAGES, files_in, node_count, offset_of, run, write, write_model

pytest_plugins = ["consumers", "cmake_project"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("MODELS a.onnx", "the first argument must be the name of a new target"),
        ("t", "give MODELS or DIRECTORY"),
        ("t MODELS a.onnx DIRECTORY x", "not both"),
        ("t MODEL a.onnx", 'unknown argument "MODEL"'),
        ("t MODELS a.onnx VERIFY ON", 'unknown argument "ON"'),
        ("t MODELS ${nothing}", "MODELS needs a value"),
        ("t MODELS a.onnx INSTALL", "INSTALL needs a value"),
        ("t MODELS missing.onnx", "MODELS names a file that does not exist"),
        ("t MODELS x", "names the folder"),
        ("t MODELS a.onnx OUTPUT_DIR out/$<CONFIG>", "OUTPUT_DIR takes no generator expression"),
        ("t DIRECTORY missing", "is not a folder"),
        ("t DIRECTORY x BASE_DIR x", "BASE_DIR goes with MODELS"),
        ("t DIRECTORY x OUTPUT_DIR ${CMAKE_SOURCE_DIR}/x", "must not be the DIRECTORY itself"),
        ("t MODELS a.onnx BASE_DIR x", "is not under BASE_DIR"),
        ("t MODELS a.onnx OUTPUT_DIR ${CMAKE_SOURCE_DIR}", "overwritten by its own output"),
        ("t MODELS a.onnx x/a.onnx OUTPUT_DIR ${CMAKE_SOURCE_DIR}/x", "overwritten by another model's output"),
        ("t MODELS a.onnx x/a.onnx PIPELINE flat.yaml", "two inputs would be written to one file"),
        ("t MODELS a.onnx PIPELINE missing.yaml", "PIPELINE names a file that does not exist"),
        ("t MODELS a.onnx PIPELINE minimul", "minimal"),
        ("t MODELS a.onnx PIPELINE typo.yaml", r"typo.yaml:2:\d+: .*fold_constants"),
        ("t MODELS a.onnx SET fast", "SET takes"),
        ("t MODELS a.onnx SET fold_constants.no_such_option=1", "no_such_option"),
        ("t MODELS a.onnx SKIP no_such_pass", "no_such_pass"),
        ("t MODELS a.onnx OUTPUTS {stem}.fast.onnx", 'It needs OUTPUTS "{dir}/{name}"'),
        ("t MODELS a.onnx JOBS many", "JOBS takes a number"),
        ("t MODELS a.onnx COPY_EXTRA", "COPY_EXTRA goes with DIRECTORY"),
        ("t MODELS a.onnx EXTRA_FILES missing.json", "EXTRA_FILES names a file that does not exist"),
        ("t MODELS a.onnx EXTRA_FILES a.onnx", "two inputs would be written to one file"),
        ("t MODELS a.onnx EXTRA_FILES a.onnx.data", "would replace the side file of an output"),
        ("t MODELS a.onnx EMBED EXTERNAL_DATA", "does not go with EXTERNAL_DATA"),
        ("t MODELS a.onnx EMBED", "EMBED needs the language C or CXX"),
    ],
)
def test_a_wrong_argument_fails_at_configure_time(one_project, arguments, reason):
    source = one_project.source
    write_model(source / "a.onnx", external=True)
    write_model(source / "x/a.onnx")
    write(source / "typo.yaml", "version: 1\npasses: [fold_konstants]")
    write(source / "flat.yaml", 'version: 1\nstages: {only: {passes: [], output: "{stem}.onnx"}}')
    one_project.write_lists(f"onnx_optimize({arguments})")
    message = " ".join(one_project.configure(succeeds=False).split())
    assert re.search(rf"onnx_optimize\(\w+\): .*{reason}", message), message


def test_names_of_outputs(one_project, tmp_path):
    project = one_project
    for offset, path in enumerate(["my project/x/m.onnx", "my project/y/m.onnx", "far/v1/m.onnx", "far/v2/m.onnx"]):
        write_model(tmp_path / path, offset)
    project.write_lists("""
        onnx_optimize(mixed ALL MODELS x/m.onnx y/m.onnx ./y/m.onnx ../far/v1/m.onnx ../far/v2/m.onnx)
        onnx_optimize(based ALL MODELS x/m.onnx BASE_DIR x OUTPUT_DIR named.onnx)""")
    project.configure()
    project.build()
    out = project.binary / "mixed"
    assert {name: offset_of(out / name) for name in files_in(out)} == {
        "x/m.onnx": 0,
        "y/m.onnx": 1,
        "v1/m.onnx": 2,
        "v2/m.onnx": 3,
    }
    assert files_in(project.binary / "named.onnx") == ["m.onnx"]


def test_overrides_match_the_path_in_the_directory(one_project):
    project = one_project
    write_model(project.source / "zoo/special/m.onnx")
    write_model(project.source / "zoo/usual/m.onnx")
    pipeline = 'version: 1\npasses: [{include: minimal}]\noverrides: [{match: "special/**", skip: [fold_constants]}]'
    write(project.source / "p.yaml", pipeline)
    project.write_lists("onnx_optimize(zoo ALL DIRECTORY zoo PIPELINE p.yaml)")
    project.configure()
    project.build()
    assert [node_count(project.binary / "zoo" / folder / "m.onnx") for folder in ("special", "usual")] == [2, 1]


def test_a_build_folder_inside_the_directory_is_not_searched(one_project):
    project = one_project
    project.binary = project.source / "build"
    write_model(project.source / "a.onnx")
    project.write_lists("onnx_optimize(zoo ALL DIRECTORY .)")
    project.configure()
    project.run_build()
    assert project.build() == []
    assert files_in(project.binary / "zoo") == ["a.onnx"]


def test_only_all_and_install_join_the_default_build(project, tmp_path):
    write_model(project.source / "lazy.onnx")
    write_model(project.source / "zoo/small.onnx")
    write_model(project.source / "zoo/sub/big.onnx", offset=2, external=True)
    project.write_lists("""
        onnx_optimize(lazy MODELS lazy.onnx)
        onnx_optimize(shipped DIRECTORY zoo INSTALL share/models)""")
    project.configure()
    assert project.build() == ["small.onnx", "sub/big.onnx"]
    assert project.build("--target", "lazy") == ["lazy.onnx"]

    run(project.cmake, "--install", project.binary, "--prefix", tmp_path / "installed")
    installed = tmp_path / "installed/share/models"
    assert files_in(installed) == ["small.onnx", "sub/big.onnx", "sub/big.onnx.data"]
    assert offset_of(installed / "sub/big.onnx") == 2


DUMP = """
#include <models.h>
#include <stdio.h>
int main(int argc, char** argv) {
  FILE* file = fopen(argv[1], "wb");
  fwrite(models_sub_a_model_data, 1, models_sub_a_model_size, file);
  fwrite(models_small_sub_a_model_min_data, 1, models_small_sub_a_model_min_size, file);
  return fclose(file) || (size_t)models_sub_a_model_data % 64 || argc != 2;
}
"""


def test_embed_gives_the_bytes_of_each_output(project, tmp_path):
    write(project.source / "dump.c", DUMP)
    write(project.source / "stages.yaml", TWO_STAGES)
    write_model(project.source / "sub/a model.onnx")
    project.write_lists(
        """
        onnx_optimize(models MODELS "sub/a model.onnx" PIPELINE stages.yaml EMBED)
        add_executable(dump dump.c)
        target_link_libraries(dump PRIVATE models)""",
        languages="C",
    )
    project.configure("-DCMAKE_C_FLAGS=-flto -flto-partition=none -Wall -Wextra -Wpedantic -Werror")
    outputs = [project.binary / "models/sub/a model.onnx", project.binary / "models/small/sub/a model.min.onnx"]
    for offset in (2, 3):
        write_model(project.source / "sub/a model.onnx", offset, external=True)
        assert project.build() == ["sub/a model.onnx"]
        run(project.binary / "dump", tmp_path / "bytes")
        assert (tmp_path / "bytes").read_bytes() == b"".join(output.read_bytes() for output in outputs)
        assert files_in(project.binary / "models") == ["small/sub/a model.min.onnx", "sub/a model.onnx"]
        assert offset_of(outputs[1]) == offset


def test_embed_refuses_two_models_with_one_symbol(one_project):
    write_model(one_project.source / "a-b.onnx")
    write_model(one_project.source / "a_b.onnx")
    one_project.write_lists("onnx_optimize(t MODELS a-b.onnx a_b.onnx EMBED)", languages="C")
    assert "embedded as t_a_b_data" in " ".join(one_project.configure(succeeds=False).split())


def test_the_build_shows_warnings_but_no_table(one_project):
    write_model(one_project.source / "a.onnx")
    write(one_project.source / "p.yaml", "passes: [fold_constants]\nkeep: {values: [misspelt]}")
    one_project.write_lists("onnx_optimize(t MODELS a.onnx PIPELINE p.yaml ALL)")
    one_project.configure()
    output = one_project.run_build()
    assert re.search('warning: .*a.onnx: .*"misspelt"', output) and "Nodes" not in output
