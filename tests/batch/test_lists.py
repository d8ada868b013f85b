"""`@list` files and paths as people write them."""

from pathlib import Path

import pytest
from batch.zoos import names, weight_of, write, write_model, write_zoo
from caps import capped

PLAIN = "zoo/café noir.onnx\nzoo/more\n"
LISTS = {
    "plain": PLAIN,
    "no last line end": PLAIN.strip(),
    "BOM": PLAIN.encode("utf-8-sig"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "UTF-16 from PowerShell": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "UTF-16 without a BOM": PLAIN.encode("utf-16-le"),
    "comments": "# nightly\nzoo/café noir.onnx  # the new one\n  #zoo/unlisted.onnx\nzoo/more\t# all\n",
    "blanks and repeats": "\n  zoo/café noir.onnx \t\n \nzoo/more/\n./zoo/café noir.onnx\n",
    "quotes": "\"zoo/café noir.onnx\"\n'zoo/more' # all\n",
}
ODD_NAMES = ["a b", " a ", "é 模型", "a*", "a?", "a[1]", "[", "{stem}", "a #1", "#a", "'a'", "a\\b", "$HOME", "-a"]


@pytest.mark.parametrize("form", LISTS)
def test_a_list_names_files_and_directories(run, form):
    write_zoo("café noir.onnx", "more/x/c.onnx", "unlisted.onnx")
    write("lists/models.txt", LISTS[form])
    run("@lists/models.txt", "-o", "out")
    assert names("out") == ["café noir.onnx", "x/c.onnx"]


def test_a_missing_entry_of_a_list_costs_only_itself_and_has_its_line(run):
    write_zoo("a.onnx")
    write("models.txt", "# nightly\r\nzoo/gone.onnx\r\nzoo/a.onnx\r\nzoo/*.onnx\r\n")
    result = run("@models.txt", "-o", "out", "-q", status=1)
    assert names("out") == ["a.onnx"]
    assert result.stderr.splitlines() == [
        "error: zoo/*.onnx: listed at models.txt:4: No such file or directory; "
        "a list holds paths, and patterns go in --include",
        "error: zoo/gone.onnx: listed at models.txt:2: No such file or directory",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"zoo/a.onnx\0zoo/b.onnx\0", "NUL bytes"),
        (PLAIN.encode("utf-16")[:-1], "begins as UTF-16 but is not"),
        (b"\xff\xfe\x00\xd8a\x00", "begins as UTF-16 but is not"),
        (b"# nothing yet\n", "no models in @list"),
    ],
)
def test_what_is_no_list_is_refused(run, content, message):
    write("list", content)
    assert message in run("@list", "-o", "out", status=2).stderr


def test_two_paths_on_one_line_are_not_taken_for_the_first(run):
    write_zoo("a.onnx", "b.onnx")
    write("list", '"zoo/a.onnx" "zoo/b.onnx"')
    assert "listed at list:1" in run("@list", "-o", "out", status=1).stderr


def test_an_endless_list_is_refused(onnxmill):
    done = onnxmill("run", "@/dev/zero", "-o", "out", status=2, preexec_fn=capped(onnxmill.path))
    assert "larger than the 64.0 MiB that a list may be" in done.stderr


@pytest.mark.parametrize("given_as", ["folders", "files", "list"])
def test_any_character_may_be_in_a_path(run, given_as):
    files = [f"{name}/{name}.onnx" for name in ODD_NAMES]
    for index, file in enumerate(files):
        write_model(file, value=index, side_file=f"{ODD_NAMES[index]}.bin")
    write("my list [é].txt", "\n".join([*files, *ODD_NAMES]))
    inputs = {"folders": ODD_NAMES, "files": files, "list": ["@my list [é].txt"]}[given_as]
    inputs = [f"./{path}" if path.startswith("-") else path for path in inputs]
    for status in ("ok", "up_to_date"):
        result = run(*inputs, "--base-dir", ".", "-o", "out [é] *")
        assert list(result.statuses.values()) == [status] * len(files)
    assert [weight_of(Path("out [é] *", file))[0] for file in files] == list(range(len(files)))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("v[2].onnx", ["v2.onnx", "v[2].onnx"]),
        (r"v\[2\].*", ["v[2].onnx"]),
        ("caf?.onnx", ["cafe.onnx", "café.onnx"]),
        ("caf[éè].onnx", ["café.onnx"]),
    ],
)
def test_patterns_for_odd_names(run, pattern, expected):
    write_zoo("v2.onnx", "v[2].onnx", "cafe.onnx", "café.onnx")
    run("zoo", "-o", "out", "--include", pattern)
    assert names("out") == expected
