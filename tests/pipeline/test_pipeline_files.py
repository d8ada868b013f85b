"""Reading a pipeline: what is accepted, and how mistakes are reported."""

import json

import pytest

MISTAKES = [
    # The pipeline, the line and column, and part of the message.
    ("", "1:1", "needs `passes` or `stages`"),
    ("- fold_constants", "1:1", "put `passes:` above this list"),
    ("version: 2\nfuture: 1", "1:10", "version 1"),
    ("version: 1\npases: []", "2:1", 'did you mean "passes"?'),
    ("passes: []\npasses: []", "2:1", '"passes" is given twice'),
    ("passes: []\n---\npasses: []", "3:1", "a second document"),
    ("passes:\n\t- fold_constants", "2:", "indent with spaces"),
    ("passes: [fold_constants", "1:", "not valid YAML"),
    ("```yaml\npasses: []\n```", "1:1", "the line reads: ```yaml"),
    ("passes: []\nkeep:\n\tops: [Relu]", "3:", "indent with spaces"),
    ("passes: []\nkeep:\n  nodes: a\n\tops: [Relu]", "4:", "indent with spaces"),
    ("passes:\n  - fold_constants:\n  \tskip_const_by_size: 1", "3:", "indent with spaces"),
    ("passes: []\r\nkeep:\r\n  ops: a\r\n  'ops': b\r\n".encode("utf-16"), "4:3", '"ops" is given twice'),
    ("version:\u00a01\npasses: []", "", "no-break spaces"),
    ("passes: []\nkeep: {ops: [Relu,\u00a0Tanh]}", "2:19", "no-break spaces"),
    ("passes: []\noutput: \u201c{dir}/{name}\u201d", "2:9", "curly quotes"),
    ("passes: []\nkeep: {values: [café]}".encode("latin-1"), "2:17", "save the file as UTF-8"),
    ("passes: []".encode("utf-32"), "1:1", "not text in UTF-8 or UTF-16"),
    ("passes: !include part.yaml", "1:9", "takes !include for a tag"),
    ("passes: []\nkeep: *nothing", "2:7", "anchor is not defined"),
    ("passes:\n  - fold_constants:\n      skip_const_by_size: 1,000", "3:27", 'not "1,000"'),
    (",", "1:1", "not valid YAML"),
    ("passes: &a [*a]", "1:13", "alias"),
    ("passes:\n  - fold_constnats", "2:5", 'did you mean "fold_constants"?'),
    ("passes:\n  - Fold-Constants", "2:5", 'did you mean "fold_constants"?'),
    ("passes:\n  - zzzzzz", "2:5", "`onnxmill passes` lists them"),
    ("passes:\n  - repaet: [fold_constants]", "2:5", 'did you mean "repeat"?'),
    ("passes:\n  - {[fold_constants]: 1}", "2:6", "found a list"),
    ("passes:\n  - fold_constants:\n    skip_const_by_size: 1", "3:5", "more indentation if it is an option"),
    ("passes:\n  - fold_constants: 3", "2:21", "`key: value` pairs"),
    ("passes:\n  - fold_constants: {skip_by_size: 1}", "2:22", 'did you mean "skip_const_by_size"?'),
    (
        "passes:\n  - fold_constants: {skip_const_by_size: big}",
        "2:42",
        'must be a whole number of 0 or more, not "big"',
    ),
    ("passes:\n  - fold_constants: {skip_const_by_size: 1.5}", "2:42", "must be a whole number"),
    ("passes:\n  - fold_constants: {skip_const_by_size: -1}", "2:42", "0 or more"),
    ("passes:\n  - fold_constants: {skip_const_by_size: [1]}", "2:42", "not a list"),
    ("passes:\n  - repeat: []", "2:13", "repeat needs a list of passes"),
    ("passes:\n  - repeat: {passes: [fold_constants], max_rounds: 0}", "2:52", "from 1 to"),
    ("passes:\n  - include: minimul", "2:14", 'did you mean "minimal"?'),
    ("passes:\n  - include: gone.yaml", "2:14", "gone.yaml: No such file"),
    ("passes:\n  - include: pipeline.yaml", "2:14", "in a circle"),
    ("passes: []\nkeep: {value: [t]}", "2:8", 'did you mean "values"?'),
    ("passes: []\nsave: {external_data: allways}", "2:23", 'did you mean "always"?'),
    ("passes: []\nsave: {alignment: 1000}", "2:19", "power of two"),
    ("passes: []\nsave: {size_threshold: 3 apples}", "2:24", "a size in bytes"),
    ("passes: []\nverify: maybe", "2:9", "true, false or a map"),
    ("passes: []\nverify: {rtoll: 1}", "2:10", 'did you mean "rtol"?'),
    ("passes: []\nverify: {sizes: {N: many}}", "2:9", 'axis "N"'),
    ("passes: []\nstages: {a: {output: a.onnx}}", "1:9", "belongs inside a stage"),
    ("stages: {}", "1:9", "empty"),
    ("stages:\n  a: {passes: []}", "2:3", "writes nothing"),
    ("stages:\n  a: {verify: true}\n  b: {from: a, output: b.onnx}", "2:15", "without `output`"),
    ("stages:\n  a: {form: b}", "2:7", 'did you mean "from"?'),
    ("stages:\n  clean: {}\n  b: {from: claen, output: b.onnx}", "3:13", 'did you mean "clean"?'),
    ("stages:\n  a: {from: b}\n  b: {from: a}", "3:13", "a -> b -> a"),
    ("stages:\n  a: {from: a}", "2:13", "a -> a"),
    ('stages:\n  "a:b": {output: a.onnx}', "2:3", "colon"),
    ('stages:\n  a: {output: "{dir}/{steam}.onnx"}', "2:15", 'did you mean "{stem}"?'),
    ('stages:\n  a: {output: "../{name}"}', "2:15", "stays inside"),
    ('stages:\n  a: {output: "/tmp/{name}"}', "2:15", "relative path"),
    ('stages:\n  a: {output: "x/{dir}"}', "2:15", "end in a file name"),
    ('stages:\n  a: {output: "./.onnxmill/{name}"}', "2:15", "own files"),
    ("stages:\n  a:\n    output: {dir}/{stem}.onnx", "3:", "put quotes around"),
    ('stages:\n  a: {output: "{name}"}\n  b: {output: "./{stem}.onnx"}', "3:15", '"a" and "b" would write the same'),
    ("passes: []\noverrides:\n  - skip: [fold_constants]", "3:5", "needs `match`"),
    ("passes: []\noverrides:\n  - {match: a, skip: [fold_constant]}", "3:23", 'did you mean "fold_constants"?'),
    ("passes: []\noverrides:\n  - {match: a, set: {fold_constants.skip_const_by_size: 1}}", "3:22", "does not run"),
]


@pytest.mark.parametrize(("yaml", "position", "message"), MISTAKES)
def test_a_mistake_is_one_line_with_its_position(bench, yaml, position, message):
    result = bench.draw(yaml, status=2)
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"{bench.pipeline}:{position}")
    assert message in line
    assert result.stdout == ""


def test_a_wrong_pipeline_writes_nothing(bench):
    bench.add()
    bench.run("passes: [fold_constnats]", "--trace", bench.root / "trace.json", status=2)
    assert sorted(path.name for path in bench.root.iterdir()) == ["models", "pipeline.yaml"]


def test_an_include_is_relative_to_the_file_that_has_it(bench):
    parts = bench.root / "parts"
    parts.mkdir()
    (parts / "outer.yaml").write_text("passes: [{include: inner.yaml}, eliminate_dead_code]\nkeep: {ops: [Relu]}")
    (parts / "inner.yaml").write_text("passes: [lift_constants]\nsave: {external_data: always, alignment: 64}")
    yaml = "passes: [{include: parts/outer.yaml}, {include: parts/inner.yaml}]\nsave: {alignment: 128}"
    assert bench.draw(yaml).stdout.splitlines()[1:] == [
        "  - lift_constants",
        "  - eliminate_dead_code",
        "  - lift_constants",
        "  - hide_mismatches_in_subgraphs, if nodes were rewritten",
        "  keep ops: Relu",
        "  save: {external_data: always, size_threshold: 1KiB, alignment: 128}",
    ]
    assert json.loads(bench.draw(yaml, "--json").stdout) == {
        "version": 1,
        "files": [str(bench.pipeline), str(parts / "outer.yaml"), str(parts / "inner.yaml")],
        "copy_extra": False,
        "outputs": [
            {"stage": "main", "path": "{dir}/{name}", "external_data": "always", "verify": False, "reads_data": False}
        ],
    }


def test_a_mistake_in_an_included_file_is_placed_there(bench):
    (bench.root / "part.yaml").write_text("passes:\n  - nothing_of_the_kind")
    assert bench.draw("passes: [{include: part.yaml}]", status=2).stderr.startswith(f"{bench.root}/part.yaml:2:5: ")


def test_a_circle_of_includes_is_found_through_a_symlink(bench):
    (bench.root / "link.yaml").symlink_to(bench.pipeline)
    (bench.root / "part.yaml").write_text("passes: [{include: link.yaml}]")
    message = bench.draw("passes: [{include: part.yaml}]", status=2).stderr
    assert f"{bench.pipeline} -> {bench.root}/part.yaml -> {bench.root}/link.yaml" in message


def test_a_tree_cannot_be_included(bench):
    (bench.root / "tree.yaml").write_text("stages: {a: {}, b: {from: a, output: b.onnx}}")
    assert "several stages" in bench.draw("passes: [{include: tree.yaml}]", status=2).stderr


def test_a_model_given_as_the_pipeline_is_a_clear_error(bench, onnxmill):
    (line,) = onnxmill("pipelines", bench.add(), status=2).stderr.splitlines()
    assert line.isprintable()


TREE = """
stages:
  half:
    from: clean
    passes: [{repeat: {passes: [fold_constants, eliminate_dead_code], max_rounds: 3}}]
    output: "{dir}/{stem}.half.onnx"
    verify: {rtol: 1e-2}
  clean: {passes: [lift_constants]}
  copy: {from: clean, output: "copy/{name}"}
  deep: {from: half, passes: [fold_constants], output: "deep/{name}"}
overrides:
  - {match: "detectors/**", skip: ["deep:fold_constants"], set: {fold_constants.skip_const_by_size: 4096}}
"""


def test_the_tree_is_drawn(bench):
    assert (
        bench.draw(TREE, "--set", "deep:fold_constants.skip_const_by_size=7").stdout
        == """\
clean
│ - lift_constants
│ - hide_mismatches_in_subgraphs, if nodes were rewritten
├── half -> {dir}/{stem}.half.onnx
│   │ - repeat, with max_rounds 3:
│   │     - fold_constants
│   │     - eliminate_dead_code
│   │ - hide_mismatches_in_subgraphs, if nodes were rewritten
│   │ verify
│   └── deep -> deep/{name}
│         - fold_constants: {skip_const_by_size: 7}
│         - hide_mismatches_in_subgraphs, if nodes were rewritten
└── copy -> copy/{name}
      no passes

Overrides
  detectors/**: skip deep:fold_constants; set fold_constants.skip_const_by_size=4096
"""
    )


def test_set_and_skip_reach_every_instance(bench):
    assert bench.draw(TREE, "--set", "fold_constants.skip_const_by_size=1e3").stdout.count("size: 1000}") == 2
    stages = bench.draw(TREE, "--skip", "fold_constants,eliminate_dead_code").stdout.split("Overrides")[0]
    assert "fold_constants" not in stages
    assert "repeat" not in stages


@pytest.mark.parametrize(
    ("flag", "argument", "message"),
    [
        ("--set", "fold_constants", "expected [STAGE:]PASS.OPTION=VALUE"),
        ("--set", "fold_constants=1", "name an option too"),
        ("--set", "fold_constant.skip_const_by_size=1", 'did you mean "fold_constants"?'),
        ("--set", "fold_constants.skip_const_size=1", 'did you mean "skip_const_by_size"?'),
        ("--set", "fold_constants.skip_const_by_size=", "must be a whole number"),
        ("--set", "fold_constants.skip_const_by_size.x=1", "is not a map"),
        ("--set", "halve:fold_constants.skip_const_by_size=1", 'did you mean "half"?'),
        ("--set", "clean:fold_constants.skip_const_by_size=1", 'stage "clean" does not run fold_constants'),
        ("--skip", "fold", 'unknown pass "fold"'),
    ],
)
def test_a_wrong_flag_is_quoted_back(bench, flag, argument, message):
    error = bench.draw(TREE, flag, argument, status=2).stderr
    assert error.startswith(f"{flag} {argument}: ")
    assert message in error
