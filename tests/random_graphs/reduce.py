"""Shrinks a failing case for as long as it fails in the same way."""

import dataclasses

import onnx
from runtime import load_in_runtime

from .builder import declare


def _reads(node):
    names = set(node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            names |= _reads(inner)
    return names


def _keep(field, is_wanted):
    wanted = [item for item in field if is_wanted(item)]
    del field[:]
    field.extend(wanted)


def _with_outputs(case, names, fed=None):
    """The part of the model that computes `names`, with the values in `fed` as inputs."""
    fed = fed or {}
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    declared = {output.name: output for output in case.model.graph.output}
    del graph.output[:]
    graph.output.extend(declared.get(name) or declare(case.values[name], sizes=False) for name in names)
    graph.input.extend(declare(case.values[name]) for name in fed)

    needed = set(names)
    nodes = []
    for node in reversed(case.model.graph.node):
        if needed.intersection(node.output) - fed.keys():
            nodes.append(node)
            needed |= _reads(node)
    del graph.node[:]
    graph.node.extend(reversed(nodes))
    for field in (graph.input, graph.initializer):
        _keep(field, lambda item: item.name in needed)
    _keep(graph.value_info, lambda item: item.name in needed and item.name not in fed and item.name not in names)
    feeds = [feed | {name: arrays[i] for name, arrays in fed.items()} for i, feed in enumerate(case.feeds)]
    feeds = [{name: array for name, array in feed.items() if name in needed} for feed in feeds]
    return dataclasses.replace(case, model=model, feeds=feeds)


def _smaller_cases(case):
    graph = case.model.graph
    outputs = [output.name for output in graph.output]
    computing = [node for node in graph.node if node.op_type != "Constant"]
    inner = [name for node in computing for name in node.output if name and case.values[name].dtype is not None]
    yield from (_with_outputs(case, [name]) for name in inner)
    yield from (_with_outputs(case, [other for other in outputs if other != name]) for name in outputs if outputs[1:])
    if not inner:
        return
    exposed = _with_outputs(case, inner)
    session = load_in_runtime(exposed.model)
    contents = dict(zip(inner, zip(*(session.run(None, feed) for feed in exposed.feeds), strict=True), strict=True))
    for node in computing:
        if all(name in contents and name not in outputs for name in node.output):
            yield _with_outputs(case, outputs, {name: contents[name] for name in node.output})


def _size(case):
    return len(case.model.graph.node) + len(case.model.graph.output)


def reduce(campaign, case, finding):
    while True:
        candidates = sorted((other for other in _smaller_cases(case) if _size(other) < _size(case)), key=_size)
        results = zip(candidates, campaign.check(candidates), strict=True)
        smaller = next(((other, found) for other, found in results if found and found.kind == finding.kind), None)
        if not smaller:
            return case, finding
        case, finding = smaller
