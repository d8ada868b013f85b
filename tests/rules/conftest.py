import pytest
import yaml
from workbench import Workbench

HEADER = '<ir_version: 10, opset_import: ["": OPSET, "acme": 1, "com.microsoft": 1]>\n'


class RuleBench(Workbench):
    """Rules are dictionaries, which get a name if they lack one."""

    def write_rules(self, *rules, name="house.yaml"):
        named = [{"name": f"rule{index}"} | rule for index, rule in enumerate(rules)]
        (self.root / name).write_text(yaml.safe_dump({"version": 1, "rules": named}, width=1000))
        return self.root / name

    def add_graph(self, text, opset=21, name="m.onnx"):
        return self.add(name, text if text.lstrip().startswith("<") else HEADER.replace("OPSET", str(opset)) + text)

    def apply(self, *rules, sections="", status=0):
        self.write_rules(*rules)
        return self.run("passes: [{apply_rules: {file: house.yaml}}]\n" + sections, status=status)

    @property
    def record(self):
        return next(record for record in self.report["models"][0]["passes"] if record["name"] == "apply_rules")


@pytest.fixture
def bench(onnxmill, tmp_path):
    return RuleBench(onnxmill, tmp_path)
