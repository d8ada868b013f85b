"""Reads the operator tables in the toolkit's source, and compares them with the schemas of onnx and ONNX Runtime."""

import ast
import re
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.capi import _pybind_state as ort_registry

TOOLKIT = Path(__file__).parents[2] / "toolkit"
MARKS = {"Single": "", "Optional": "?", "Variadic": "*"}
STRINGS = r'(?:"[^"]*"\s*)+'


def listed_operators():
    return re.findall(r"^ONNXMILL_OP\((\w+)", (TOOLKIT / "ir/ops.def").read_text(), re.MULTILINE)


def foreign_domains():
    rows = re.findall(r"^ONNXMILL_FOREIGN_OP\(Ort, (\S+), (\w+)", (TOOLKIT / "ir/ops.def").read_text(), re.MULTILINE)
    return {name: "" if domain == '""' else "com.microsoft" for domain, name in rows}


def newest_opset():
    return int(re.search(r"kNewestOpset = (\d+)", (TOOLKIT / "ir/op.h").read_text())[1])


def declarations(file):
    """Maps (operator, version) to the words of its operands, types and attributes."""
    text = (TOOLKIT / "schema" / file).read_text().replace("\\\n", "")
    for macro, value in re.findall(rf"#define (\w+)\s+({STRINGS})", text):
        text = text.replace(macro, value)
    rows = re.findall(rf"\{{(?:Ort)?(\w+),\s+(\d+)((?:,\s+{STRINGS})*)\}}", text)
    return {
        (name, int(version)): [part.split() for part in ast.literal_eval(f"[0{parts}, '', '', '']")[1:4]]
        for name, version, parts in rows
    }


def describe(schema):
    """The operands with their element types, and the attributes, of a schema of either library."""
    variables = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}

    def operand(formal):
        variable = getattr(formal, "type_str", None) or formal.typeStr
        types = {name[7:-1] for name in variables.get(variable, [variable]) if name.startswith("tensor(")}
        return formal.name + MARKS[formal.option.name], variable, types

    def attribute(spec):
        default = onnx.AttributeProto.FromString(spec._default_value)
        value = onnx.helper.get_attribute_value(default) if default.type else None
        return spec.required, spec.type.name.lower(), value.decode() if isinstance(value, bytes) else value

    operands = [*map(operand, schema.inputs), ("->", "", set()), *map(operand, schema.outputs)]
    return operands, {name: attribute(spec) for name, spec in schema.attributes.items()}


def amend(description, declaration):
    """What a declaration makes of the version before it."""
    (operands, attributes), (new_operands, new_types, new_attributes) = description, declaration
    variables = {variable: types for _, variable, types in operands}
    for word in new_types:
        variable, sign, names = re.split(r"([=+])", word.replace("floats", "float,double,float16,bfloat16"))
        variables[variable] = (variables[variable] if sign == "+" else set()) | set(names.split(","))
    pairs = [word.partition(":")[::2] for word in new_operands] or [operand[:2] for operand in operands]
    attributes = dict(attributes)
    for word in new_attributes:
        name, required, kind, text = re.fullmatch(r"(\w+)(!?):(\w+)=?(.*)", word).groups()
        value = {"int": int, "float": lambda x: float(np.float32(x)), "string": str}[kind](text) if text else None
        attributes[name] = bool(required), kind, value
    return [(name, type_, variables.get(type_, {type_} - {""})) for name, type_ in pairs], attributes


def check_recent_signatures(library_versions):
    """Needs onnx 1.24. `library_versions` has the (operator, version) pairs that libonnx knows."""
    schemas = {(s.name, s.since_version): s for s in onnx.defs.get_all_schemas_with_history() if not s.domain}
    declared = declarations("recent_signatures.cpp")
    assert newest_opset() == onnx.defs.onnx_opset_version()
    assert set(listed_operators()) == {name for name, _ in schemas}
    assert set(declared) == set(schemas) - library_versions
    for (name, version), declaration in declared.items():
        earlier = describe(onnx.defs.get_schema(name, version - 1)) if onnx.defs.has(name, version - 1) else ([], {})
        (operands, attributes), (true_operands, true_attributes) = (
            amend(earlier, declaration),
            describe(schemas[name, version]),
        )
        assert [each[::2] for each in operands] == [each[::2] for each in true_operands], name
        assert attributes == true_attributes, name


def check_foreign_signatures():
    """Holds for the release that the table was made from, and for older ones, which have no more than it."""
    schemas = {(s.domain, s.name): s for s in ort_registry.get_all_operator_schema() if s.since_version == 1}
    declared = declarations("foreign_signatures.cpp")
    assert {name for name, _ in declared} == set(foreign_domains())
    for name, domain in foreign_domains().items():
        operands, attributes = amend(([], {}), declared[name, 1])
        true_operands, true_attributes = describe(schemas[domain, name])
        assert true_attributes.items() <= attributes.items(), name
        types = {operand.rstrip("?"): types for operand, _, types in operands}
        true_names = [operand.rstrip("?") for operand, _, _ in true_operands]
        assert [operand for operand in types if operand in true_names] == true_names, name
        for operand, _, true_types in true_operands:
            assert true_types - {"bfloat16"} <= types[operand.rstrip("?")], (name, operand)
