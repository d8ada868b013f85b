"""A folder with small models and a pipeline, for tests of pipelines and reports."""

import json

import onnx
import pytest

# Folding leaves one node of the five. With skip_const_by_size below 4, the Neg stays too.
FOLDABLE = """
<ir_version: 10, opset_import: ["": 21]>
g (float[N,4] x) => (float[N,4] y) {
    [make_a] a = Constant<value = float[4] {1, 2, 3, 4}>()
    [negate] b = Neg(a)
    [add] y = Add(x, b)
    [dead_relu] unused = Relu(x)
    [dead_tanh] also_unused = Tanh(x)
}
"""


class Workbench:
    def __init__(self, onnxmill, root):
        self.onnxmill = onnxmill
        self.root = root
        self.models = root / "models"
        self.out = root / "out"
        self.pipeline = root / "pipeline.yaml"
        self.report_path = root / "report.json"
        self.models.mkdir()

    def add(self, name="m.onnx", model=FOLDABLE):
        """`model` is ONNX text, a ModelProto or the bytes of the file."""
        if isinstance(model, str):
            model = onnx.parser.parse_model(model)
        path = self.models / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return path

    def write(self, yaml):
        self.pipeline.write_bytes(yaml if isinstance(yaml, bytes) else yaml.encode())
        return self.pipeline

    def draw(self, yaml, *flags, status=0):
        return self.onnxmill("pipelines", self.write(yaml), *flags, status=status)

    def run(self, yaml, *flags, status=0):
        """Runs the pipeline on all models; without one, `minimal`."""
        pipeline = self.write(yaml) if yaml else "minimal"
        return self.onnxmill(
            "run", self.models, "-o", self.out, "-p", pipeline, "--report", self.report_path, *flags, status=status
        )

    @property
    def report(self):
        return json.loads(self.report_path.read_text())

    def load(self, name="m.onnx"):
        return onnx.load(self.out / name)

    def operators(self, name="m.onnx"):
        return [node.op_type for node in self.load(name).graph.node]


@pytest.fixture
def bench(onnxmill, tmp_path):
    return Workbench(onnxmill, tmp_path)
