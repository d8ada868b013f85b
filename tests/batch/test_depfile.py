"""--depfile."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from batch.zoos import write, write_model


def test_it_names_all_that_was_read_even_when_nothing_is_redone(run):
    write_model("zoo/a.onnx", side_file="w.bin")
    write("list.txt", "zoo/a.onnx")
    write("inner.yaml", "version: 1\npasses: [lift_constants]\n")
    write("outer.yaml", "version: 1\npasses: [{include: inner.yaml}]\n")
    for status in ("ok", "up_to_date"):
        result = run("@list.txt", "-o", "out", "-p", "outer.yaml", "--depfile", f"deps/{status}.d")
        assert result.statuses == {"out/a.onnx": status}
        words = Path(f"deps/{status}.d").read_text().replace("\\\n", "").split()
        assert words == ["out/a.onnx:", "zoo/a.onnx", "zoo/w.bin", "list.txt", "outer.yaml", "inner.yaml"]


def test_special_characters_are_escaped(run):
    write_model("a b#c$d:e.onnx")
    run("a b#c$d:e.onnx", "-o", "my out.onnx", "--depfile", "deps.d")
    assert Path("deps.d").read_text() == "my\\ out.onnx: \\\n  a\\ b\\#c$$d\\:e.onnx\n"


@pytest.mark.skipif(shutil.which("make") is None, reason="needs make")
@pytest.mark.parametrize("name", ["w;touch done", "w\n\ttouch done", "w$(shell touch done).bin", "w #: |x"])
def test_a_name_from_a_model_stays_a_name_to_make(run, name):
    write_model("m.onnx", side_file=name)
    run("m.onnx", "-o", "out.onnx", "--depfile", "deps.d")
    subprocess.run(["make", "-B", "-f", "deps.d"], check=True, capture_output=True)
    assert not Path("done").exists()


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_a_name_with_an_equals_sign_keeps_its_rule(onnxmill, monkeypatch, tool):
    monkeypatch.delenv("MAKELEVEL", raising=False)
    if shutil.which(tool) is None:
        pytest.skip(f"needs {tool}")
    write_model("epoch=3.onnx", side_file="w.bin")
    command = f"'{onnxmill.path}' run epoch=3.onnx -o lr=1%.onnx --depfile deps.d"
    write("Makefile", f"all: lr$(strip =)1%.onnx\nlr$(strip =)1\\%.onnx:\n\t{command}\n-include deps.d\n")
    write("build.ninja", f"rule r\n  command = {command}\n  depfile = deps.d\nbuild lr=1%.onnx: r\n")

    def runs():
        return "1 model" in subprocess.run([tool], check=True, capture_output=True, text=True).stdout

    assert runs() and not runs()
    later = Path("lr=1%.onnx").stat().st_mtime + 10
    os.utime("w.bin", (later, later))
    assert runs()


def test_a_depfile_that_cannot_be_written_fails_the_run_but_not_its_report(run):
    write_model("m.onnx")
    result = run("m.onnx", "-o", "out.onnx", "--depfile", "/dev/full", status=1)
    assert "cannot write /dev/full" in result.stderr and result.statuses == {"out.onnx": "ok"}
