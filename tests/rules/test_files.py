"""Rule files: their mistakes, their limits, their encodings, and who reads them."""

import json

import jsonschema
import pytest
import yaml
from rules.samples import RIGHT, SOFTSIGN

SOFTSIGN_MODEL = "g (float[N] x) => (float[N] y) <float one = {1}> { a = Abs(x)  d = Add(a, one)  y = Div(x, d) }"
NEG = "(x) => (y) { y = Neg(x) }"


def one_rule(**keys):
    entries = {"match": f'"{NEG}"', "replace": f'"{NEG}"'} | keys
    return "version: 1\nrules:\n  - name: r\n" + "".join(f"    {key}: {text}\n" for key, text in entries.items())


# A ^ stands before the character that the message must point at.
MISTAKES = [
    (one_rule(match='"(x) => (y) { y = Mul(x, ^2.0) }"'), "a number needs a name"),
    (one_rule(match='"(x) => (y) { a = Neg(x)^; y = Neg(a) }"'), "white space alone"),
    (one_rule(replace='"(x) => (y) { y = x ^}"'), "y = Identity(x)"),
    (one_rule(match='"(x) => (y) { c = ^Constant <value = @v> ()  y = Add(x, c) }"'), "for any constant"),
    (one_rule(where="^rank(x)"), "true or false"),
    (one_rule(match='"(x) => (y) { y = Neg(Abs^(x)) }"'), "calls cannot be nested"),
    (one_rule(match='"(x) => (y) { y = Neg(x ^}"'), "Expected character )"),
    (one_rule(match='"(x) => (y) <float z = {0.0}> { y = Add(x, z) ^! }"'), "match of the rule r"),
    (one_rule(match="|  # A block.\n      (x) => (y) {\n\n        a = Neg(x)\n        y = ^Ngg(a)\n      }"), '"Neg"?'),
    (one_rule(match=">-\n      (x) => (y) { a = Neg(x)\n      y = ^Neg(a, a) }"), "takes at most 1"),
    (one_rule(match='"(x) => (y) {\\n y = Gelu <approximate = \\"tanh\\"> (^z) }"'), '"z", which nothing defines'),
    (one_rule(match="'(x) => (y) { y = ^Softmax <axes = 1> (x) }'"), 'did you mean "axis"'),
    (one_rule(match='&m "(x) => (y) { y = ^Concat(x, x) }"'), 'lacks the attribute "axis"'),
    (one_rule(match='"(x) => (y) { y = ^Frobnicate(x) }"'), "domain.Type"),
    (one_rule(match='"(x) => (y) { y = ^Gelu(x) }"', opset=13), "opset 13 has no Gelu"),
    (one_rule(match='"(x, ^w) => (y) { y = Neg(x) }"'), "no node reads the input w"),
    (one_rule(match='"(^x) => (x) { y = Neg(x) }"'), "computed by a node"),
    (one_rule(match='"(x) => (y) { a = ^Abs(x)  y = Neg(x) }"'), "nothing uses the result"),
    (one_rule(match='"(x, w) => (y, z) { y = ^Abs(x)  z = Neg(w) }"'), "shares no value"),
    (one_rule(match='"(x, float ^c = {1}) => (y) { y = Add(x, c) }"'), "between < and >"),
    (
        one_rule(match='"(x) => (y) { y = ^If(x) <then_branch = t () => (x) {}, else_branch = e () => (x) {}> }"'),
        "subgraphs",
    ),
    (one_rule(replace='"(^z) => (y) { y = Neg(z) }"'), "the match has no input z"),
    (one_rule(replace='"(x) ^=> (y, z) { y = Neg(x)  z = Abs(x) }"'), "2 outputs"),
    (one_rule(replace='"(x) => (y) { y = Softmax <axis = ^@a> (x) }"'), "does not bind @a"),
    (one_rule(where="rank(x) ^= 2"), "write =="),
    (one_rule(where="\n      - rank(x) == 2\n      - ^rnk(x) == 2"), '"rank"?'),
    (one_rule(where="rank(^w) == 2"), 'no value "w"'),
    (one_rule(where="^x == 2"), "is a tensor"),
    (one_rule(where="2 < ^K"), 'no dimension "K"'),
    (one_rule(where="dim(x^) == 2"), 'expected ","'),
    (one_rule(where='"' + "(" * 201 + "^" + "(" * 5000 + '"'), "200 operations"),
    (one_rule(optional="[^w]"), "no input"),
    (one_rule(opset="^6"), "from 7 to"),
    (one_rule(approximate="^perhaps"), "true or false"),
    (one_rule(examples='[{x: ^"float[N]"}]'), "sizes that are numbers"),
    (one_rule(examples='[{x: ^"float[100000,100000]"}]'), "at most 16,777,216 elements"),
    (one_rule(examples="[{x: ^[1, 2]}]"), "float[2,3]"),
    (one_rule(**{"^wher": "true"}), '"where"?'),
    (
        one_rule(match='"^(x) => (y) { ' + " ".join(f"v{i} = Neg(x)" for i in range(256)) + ' y = Neg(x) }"'),
        "256 nodes",
    ),
    (one_rule() + f'  - ^{{name: r, match: "{NEG}", replace: "{NEG}"}}\n', "is called r too"),
    (f'rules:\n  - ^{{name: r, match: "{NEG}"}}\n', "has no replace"),
    ("version: ^2\nrules: []\n", "version 1"),
    ("^passes: []\n", "a list under `rules`"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")], ids=["plain", "Windows"]
)
def test_a_mistake_has_its_line_and_column(onnxmill, tmp_path, text, message, encode):
    lines = text[: text.index("^")].split("\n")
    (tmp_path / "house.yaml").write_bytes(encode(text.replace("^", "")))
    error = onnxmill("rules", "house.yaml", cwd=tmp_path, status=2).stderr
    assert f"house.yaml:{len(lines)}:{len(lines[-1]) + 1}: " in error
    assert message in error


def test_a_mistake_stops_a_run_before_it_writes(bench):
    bench.add_graph(SOFTSIGN_MODEL)
    assert "house.yaml:" in bench.apply(SOFTSIGN | {"where": "rank("}, status=2).stderr
    assert not bench.out.exists()


def test_a_file_past_the_limit_is_refused(bench):
    (bench.root / "house.yaml").write_text("rules: []\n" + "#" * 2**20)
    assert "larger than the 1" in bench.onnxmill("rules", bench.root / "house.yaml", status=2).stderr


def test_the_schema_takes_right_rules_and_refuses_a_wrong_key(bench):
    schema = jsonschema.Draft7Validator(json.loads(bench.onnxmill("rules", "--schema").stdout))
    schema.validate(yaml.safe_load(bench.write_rules(*RIGHT).read_text()))
    assert not schema.is_valid(yaml.safe_load(one_rule(wher="true")))


def test_a_printed_model_serves_as_a_match(bench):
    bench.add_graph(SOFTSIGN_MODEL, opset=11)
    bench.onnxmill("run", bench.models / "m.onnx", "-o", bench.root / "m.onnxtxt", "-p", "minimal")
    bench.apply(SOFTSIGN | {"match": (bench.root / "m.onnxtxt").read_text()})
    assert bench.operators() == ["Softsign"]


def test_a_changed_file_makes_outputs_stale_and_is_in_the_depfile(bench):
    bench.add_graph(SOFTSIGN_MODEL)
    statuses = []
    for replacement in ["Softsign", "Softsign", "Tanh"]:
        bench.write_rules(SOFTSIGN | {"replace": f"(x) => (y) {{ y = {replacement}(x) }}"})
        bench.run("passes: [{apply_rules: {file: house.yaml}}]", "--depfile", bench.root / "out.d")
        statuses.append(bench.report["models"][0]["status"])
        assert bench.operators() == [replacement]
    assert statuses[0] == statuses[2] != statuses[1]
    assert "house.yaml" in (bench.root / "out.d").read_text()


def test_verification_blames_a_wrong_rule(bench):
    bench.add_graph(SOFTSIGN_MODEL)
    wrong = SOFTSIGN | {"replace": "(x) => (y) { y = Tanh(x) }"}
    assert "apply_rules" in bench.apply(wrong, sections="verify: true", status=1).stderr


LOWERING = {
    "name": "erf_by_tanh",
    "match": "(x) => (y) { y = Erf(x) }",
    "replace": "(x) => (y) <float k = {1.2}> { s = Mul(x, k)  y = Tanh(s) }",
}


class TestTargets:
    def fit(self, bench, keys, *flags):
        (bench.root / "chip").mkdir(exist_ok=True)
        bench.write_rules(LOWERING, name="chip/house.yaml")
        (bench.root / "chip/chip.yaml").write_text(f"version: 1\n{keys}")
        bench.add_graph("g (float[N] x, float16[N] h) => (float[N] y, float16[N] z) { y = Erf(x)  z = Erf(h) }")
        return bench.run(None, "--target", bench.root / "chip/chip.yaml", *flags)

    def test_lowerings_apply_to_what_the_target_rejects(self, bench):
        done = self.fit(
            bench, "lowerings: house.yaml\noperators: {Erf: {types: [float]}}", "--depfile", bench.root / "d"
        )
        assert bench.operators() == ["Erf", "Mul", "Tanh"]
        assert "warning" not in done.stderr
        assert "chip/house.yaml" in (bench.root / "d").read_text()
        assert "erf_by_tanh" in bench.onnxmill("targets", bench.root / "chip/chip.yaml").stdout

    def test_rules_apply_wherever_they_match(self, bench):
        self.fit(bench, "rules: [house.yaml]")
        assert bench.operators() == ["Mul", "Tanh"] * 2

    def test_a_target_inherits_lowerings_and_check_counts_on_them(self, bench):
        self.fit(bench, "lowerings: house.yaml")
        (bench.root / "small.yaml").write_text("extends: chip/chip.yaml\noperators: {Erf: false}")
        done = bench.onnxmill("check", bench.models, "--target", bench.root / "small.yaml", "--json", status=1)
        assert json.loads(done.stdout)["models"][0]["findings"][0]["repairable"]

    def test_a_missing_file_is_named_with_its_place(self, bench):
        (bench.root / "chip.yaml").write_text("lowerings: [gone.yaml]")
        error = bench.onnxmill("targets", "chip.yaml", cwd=bench.root, status=2).stderr
        assert "chip.yaml:1:13: cannot read the rule file gone.yaml" in error
