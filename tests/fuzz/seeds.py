"""What each fuzz target starts from: the project's own test models, pipelines and data."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import onnx
import yaml
from passes.case_file import read_cases
from rules.samples import RIGHT

ROOT = Path(__file__).resolve().parents[2]
TRAPS = ROOT / "tests/traps/models"


def all_cases():
    return [case for path in sorted((ROOT / "tests/passes").rglob("*.cases")) for case in read_cases(path)]


def operator_tests():
    """The onnx package's test of each operator, with its inputs made constant so that it reaches the evaluator."""
    for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        model = onnx.load(folder / "model.onnx")
        if "expanded" in folder.name or not all(value.type.HasField("tensor_type") for value in model.graph.input):
            continue
        for index, value in enumerate(model.graph.input):
            tensor = model.graph.initializer.add()
            tensor.ParseFromString((folder / f"test_data_set_0/input_{index}.pb").read_bytes())
            tensor.name = value.name
        del model.graph.input[:]
        yield model.SerializeToString()


def models():
    yield from (path.read_bytes() for path in sorted(TRAPS.glob("*.onnx")))
    yield from (onnx.parser.parse_model(case.model_text).SerializeToString() for case in all_cases())
    yield from operator_tests()


def saved(save, *arrays, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


def archives():
    for path in sorted(TRAPS.glob("*.npz")):
        yield path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())
    numbers = np.arange(6).reshape(2, 3)
    for code in ["?", "i1", ">i2", "u4", "i8", "f2", ">f4", "f8", "c8", ">c16", "S3", "U2", ">U2"]:
        yield saved(np.save, numbers.astype(code))
        yield saved(np.save, numbers.astype(code).T)
        yield saved(np.savez, numbers.astype(code))
    for save in (np.savez, np.savez_compressed):
        yield saved(save, x=numbers.astype("f4"), n=np.arange(3), s=np.array(["é", "字𝄞"]))


def pipelines():
    files = [*sorted(ROOT.glob("pipelines/*.yaml")), *sorted(ROOT.glob("examples/*/*.yaml"))]
    texts = [path.read_text() for path in files]
    for page in sorted(ROOT.glob("docs/*.md")):
        texts += re.findall(r"```yaml\n(.*?)```", page.read_text(), flags=re.DOTALL)
    texts += sorted({case.pipeline for case in all_cases()})
    texts.append("passes:\n  - &a {fold_constants: {skip_const_by_size: 1MiB}}\n  - *a\n  - include: other.yaml\n")
    yield from (text.encode() for text in texts)
    yield from (texts[-1].replace("\n", "\r\n").encode(encoding) for encoding in ("utf-8-sig", "utf-16"))


def rule_files():
    yield from (yaml.safe_dump({"rules": [{"name": "r"} | rule]}, width=1000).encode() for rule in RIGHT)
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/rules.md").read_text(), flags=re.DOTALL)
    yield from (block.encode() for block in blocks)


def targets():
    """The built-in ones are too long, so each of their keys is a seed, with its first few entries."""
    for path in sorted(ROOT.glob("targets/*.yaml")):
        for key, value in yaml.safe_load(path.read_text()).items():
            short = dict(list(value.items())[:8]) if isinstance(value, dict) else value
            yield yaml.safe_dump({key: short}, default_flow_style=None).replace("/", " ").encode()
    yield b"version: 1\nextends: other.yaml\nrules: [rules.yaml]\nlowerings: rules.yaml\noperators: {Erf: false}\n"


def state_files():
    """The records have no checksums, which the target adds. toolkit/batch/record.cpp gives the order of the fields."""
    stamp = "512 1700000000000000000 77 1700000000000000001"
    figures = "9 512 2 Add 4 com.example::Op 5"
    plain = f" a.onnx 1 2 {stamp} 0 0 {stamp} 0 {figures} {figures} 0 0 0"
    verdict = "1 0 why 0 3 1 y 1 1e-07 0.001 0.99999 5"
    full = (
        f" b/c.onnx 1 2 {stamp} 1 w.bin {stamp} 1 c.npz {stamp} {stamp} 1 {stamp} {figures} {figures} 1 a\\tb {verdict}"
    )
    for records in ([plain], [full], [plain, full], [plain] * 3, [full, "0123456789abcdef torn"]):
        yield ("onnxmill state 2\n" + "".join(f"{record}\n" for record in records).replace(" ", "\t")).encode()


SEEDS = {
    "model": models,
    "npz": archives,
    "pipeline": pipelines,
    "rules": rule_files,
    "state": state_files,
    "target": targets,
}
