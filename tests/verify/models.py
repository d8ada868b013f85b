import json

import onnx

RELU = "g (float[N,4] x) => (float[N,4] y) { y = Relu(x) }"

# It adds for ever. The count comes from an input, so that nothing tries to fold it.
ENDLESS = """g (float x) => (float y) <int64 n = {9000000000000000000}, bool go = {1}> {
    y = Loop(n, go, x) <body = b (int64 i, bool c, float s) => (bool d, float t) { d = Identity(c)  t = Add(s, x) }>
}"""


def parse(text):
    header = "" if text.lstrip().startswith("<") else '<ir_version: 10, opset_import: ["": 21, "example": 1]>'
    return onnx.parser.parse_model(header + text)


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(parse(text), path)
    return path


def entries(report):
    """A report's entries by the name of their input."""
    return {entry["input"].rsplit("/")[-1]: entry for entry in json.loads(report.read_text())["models"]}
