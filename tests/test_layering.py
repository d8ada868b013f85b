"""Each folder of the toolkit includes only from those above it in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
TOOLKIT = ROOT / "toolkit"
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
INCLUDES = [
    (path.relative_to(TOOLKIT), header)
    for path in sorted(TOOLKIT.rglob("*"))
    if path.suffix in (".h", ".cpp", ".def")
    for header in re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', path.read_text(), re.MULTILINE)
]


def test_every_include_is_spelled_from_the_root():
    assert [(path, header) for path, header in INCLUDES if {".", ".."} & set(header.split("/"))] == []


def test_every_folder_is_listed():
    assert sorted(LAYERS) == sorted(path.name for path in TOOLKIT.iterdir() if path.is_dir())


def test_no_folder_includes_from_one_below_it():
    below = {layer: tuple(f"{lower}/" for lower in LAYERS[index + 1 :]) for index, layer in enumerate(LAYERS)}
    assert [(path, header) for path, header in INCLUDES if header.startswith(below[path.parts[0]])] == []


def test_protobuf_and_onnx_headers_stay_in_the_sources_of_io_and_schema():
    users = {path for path, header in INCLUDES if header.startswith(("onnx/", "google/protobuf/"))}
    assert {(path.parts[0], path.suffix) for path in users} == {("io", ".cpp"), ("schema", ".cpp")}


def test_passes_edit_through_the_rewriter():
    members = (
        r"insert\(Op|erase\(\*?(?:node|current)\)|trim\(|mark_unknown|add_(?:input|output|subgraph|function|\w*initializer)"
        r"|set_(?:inputs?|output|attribute|op|\w*initializer)\(|remove_(?:inputs|outputs|attribute)|omit_output"
        r"|erase_(?:initializer|functions)\("
    )
    direct = re.compile(rf"\b(?!rewriter|site|builder)\w+(?:\(\))?(?:\.|->)(?:{members})")
    editors = {
        path.relative_to(TOOLKIT / "passes")
        for path in (TOOLKIT / "passes").rglob("*.[ch]*")
        if direct.search(path.read_text())
    }
    assert editors == set()
