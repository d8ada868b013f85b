"""If, Loop, Scan and local functions, with other motifs inside."""

import numpy as np
import onnx
from onnx import helper

from .. import ops
from ..builder import element_type
from ..values import BOOL, F32, FEEDS, I64, Dynamic, least, product, sizes_of
from .arithmetic import smooth
from .movement import elementwise
from .registry import add_some, motif
from .sequences import joined


def _condition(b):
    """A condition, and whether it holds on each feed."""
    way = b.dice.one("constant", "fed", "fed", "size")
    if way == "constant":
        holds = b.dice.chance(0.5)
        return b.constant(np.full(b.dice.mostly((), (1,)), holds)), [holds] * FEEDS
    if way == "fed":
        truths = b.dice.shuffled([True, False, True, False, True])
        return b.fed([np.array(truth) for truth in truths], ()), truths
    x = b.pick(empty=True)
    limit = b.dice.one(-1, 0, 1, 2)
    return ops.compare(b, "Greater", ops.dim_of(b, x, 0), b.ints([limit])), [
        size > limit for size in sizes_of(x.dims[0])
    ]


def _own(b, value):
    """A graph's outputs must be computed in it."""
    return value if value in b.scope.produced else b.op("Identity", value)


def _as_list(b, value):
    """Any value as one-dimensional floats, so that two branches agree on type and rank."""
    if value.dtype != F32:
        value = ops.cast(b, value, F32)
    flat = b.op("Flatten", ops.unsqueeze(b, value, [0]), axis=0, dims=[1, product(value.dims)])
    return ops.squeeze(b, flat, [0])


def _results(b, op_type, inputs, groups, dims, **attributes):
    """Each output is as rough as the roughest value in its group."""
    outputs = b.node(
        op_type, inputs, [(group[0].dtype, shape) for group, shape in zip(groups, dims, strict=True)], **attributes
    )
    for output, group in zip(outputs, groups, strict=True):
        output.exact = all(value.exact for value in group)
        output.gain = max(value.gain for value in group)
        output.tolerance = max(value.tolerance for value in group)
    return outputs


@motif(special=True, nests=True, weight=4)
def branches(b):
    condition, truths = _condition(b)
    x = b.pick(range(4), empty=True)
    # Below opset 11 the branches must give the same shapes.
    ways = [b.dice.one("step", "outer", *["anything"] * 2 * (b.opset >= 11)) for _ in range(b.dice.one(1, 2, 3))]
    first_name, graphs, results, last_names = b.next_local, [], [], []
    for _ in range(2):
        b.next_local = first_name
        with b.nested() as scope:
            steps = {"step": elementwise, "outer": _own, "anything": lambda b, _: _as_list(b, add_some(b, 1)[-1])}
            results.append([steps[way](b, x) for way in ways])
        graphs.append(b.graph(scope, [], results[-1]))
        last_names.append(b.next_local)
    b.next_local = max(last_names)

    def chosen(a, c):
        return a if a == c else Dynamic(tuple(sizes_of(a if truth else c)[feed] for feed, truth in enumerate(truths)))

    groups = list(zip(*results, strict=True))
    dims = [tuple(map(chosen, then.dims, otherwise.dims)) for then, otherwise in groups]
    return b.dice.some(_results(b, "If", [condition], groups, dims, then_branch=graphs[0], else_branch=graphs[1]))


def _trip_count(b, least_trips):
    if b.dice.chance(0.5):
        trips = b.dice.between(least_trips, 3)
        return b.ints(trips), Dynamic((trips,) * FEEDS)
    counts = b.dice.shuffled([least_trips, 1, 2, 2, 3])
    return b.fed([np.array(count, I64) for count in counts], ()), Dynamic(tuple(counts))


def _state_for(b, initial):
    """A body's input, which after the first round holds whatever the body made of it."""
    return b.local(initial.dtype, initial.dims, exact=False, gain=max(initial.gain, 2), tolerance=initial.tolerance)


def _next_states(b, states):
    """Bounded, so that rounds do not amplify errors. One state may feed another, or be passed on as it is."""
    updated = []
    for state in states:
        source = b.dice.one(state, states[0])
        updated.append(
            b.op("Identity", source) if b.special or b.dice.chance(0.25) else b.op("Tanh", elementwise(b, source))
        )
    return updated


@motif(floats=(F32,), special=True, nests=True, weight=3)
def loop(b):
    scans = b.dice.chance(0.6)
    return _loop(b, scans, *_trip_count(b, least_trips=int(scans)))


@motif(floats=(F32,), special=True, nests=True)
def loop_of_one_turn(b):
    trips = b.dice.mostly(1, 2)
    return _loop(b, b.dice.chance(0.6), b.ints(trips), Dynamic((trips,) * FEEDS))


def _loop(b, scans, limit, trips):
    x = b.pick(range(4))
    initial = [x, *(b.operand(x.dims) for _ in range(b.dice.one(0, 1, 2)))]
    with b.nested() as scope:
        counter, going = b.local(I64, ()), b.local(BOOL, ())
        states = [_state_for(b, value) for value in initial]
        scope.operands += [counter, *states]
        scanned = [b.op("Identity", add_some(b, 1)[-1])] if scans else []
        updated = _next_states(b, states)
        if b.dice.chance(0.1):
            goes_on, trips = b.op("Identity", b.constant(False)), Dynamic(tuple(min(count, 1) for count in trips.sizes))
        elif b.dice.chance(0.3):
            goes_on = ops.compare(b, "Less", counter, b.ints(1))
            trips = Dynamic(tuple(min(count, 2) for count in trips.sizes))
        else:
            goes_on = b.op("Identity", going)
    body = b.graph(scope, [counter, going, *states], [goes_on, *updated, *scanned])
    groups = [*zip(initial, states, updated, strict=True), *([value] for value in scanned)]
    dims = [x.dims] * len(states) + [(trips, *value.dims) for value in scanned]
    return b.dice.some(_results(b, "Loop", [limit, b.constant(True), *initial], groups, dims, body=body))


@motif(floats=(F32,), special=True, nests=True)
def growing_loop(b):
    """What a body's input is on the first round says nothing of its shape on the next."""
    limit, trips = _trip_count(b, least_trips=0)
    x = b.pick(1)
    with b.nested() as scope:
        counter, going = b.local(I64, ()), b.local(BOOL, ())
        state = b.local(F32, [Dynamic(sizes_of(x.dims[0]))], exact=False)
        size = ops.cast(b, ops.shape_of(b, state), F32)
        outputs = [b.op("Identity", going), ops.concat(b, [state, size], 0)]
    body = b.graph(scope, [counter, going, state], outputs)
    return b.op("Loop", limit, b.constant(True), x, body=body, dims=[x.dims[0] + trips], dtype=F32, gain=100)


@motif(since=13, floats=(F32,), special=True, nests=True)
def collecting_loop(b):
    limit, trips = _trip_count(b, least_trips=1)
    x = b.pick(range(3))
    empty = b.node("SequenceEmpty", [], [(None, ())], dtype=element_type(F32))[0]
    with b.nested() as scope:
        counter, going, items = b.local(I64, ()), b.local(BOOL, ()), b.local(None, ())
        item = b.op("Add", smooth(b, x), ops.cast(b, counter, F32), gain=2)
        more = b.node("SequenceInsert", [items, item, b.dice.mostly(None, b.ints(0))], [(None, ())])[0]
        goes_on = b.op("Identity", going)
    body = b.graph(scope, [counter, going], [goes_on])
    body.input.append(helper.make_tensor_sequence_value_info(items.name, element_type(F32), None))
    body.output.append(helper.make_tensor_sequence_value_info(more.name, element_type(F32), None))
    collected = b.node("Loop", [limit, b.constant(True), empty], [(None, ())], body=body, gain=item.gain)[0]
    collected.tolerance = item.tolerance
    return joined(b, collected, x.dims, trips)


@motif(floats=(F32,), special=True, nests=True, weight=2)
def scan(b):
    x = b.pick((1, 2, 3))
    axis = b.dice.between(0, x.rank - 1)
    dims = x.dims[:axis] + x.dims[axis + 1 :]
    initial = [b.operand(dims) for _ in range(b.dice.one(1, 2))]
    with b.nested() as scope:
        states = [_state_for(b, value) for value in initial]
        element = b.local(F32, dims, exact=x.exact, gain=x.gain, tolerance=x.tolerance)
        scope.operands += [*states, element]
        scanned = [b.op("Sub", element, states[-1], gain=2), b.op("Identity", add_some(b, 1)[-1])]
        updated = _next_states(b, states)
    body = b.graph(scope, [*states, element], [*updated, *scanned])
    stacked_at = [b.dice.between(0, value.rank) if least(product(value.dims)) else 0 for value in scanned]
    shapes = [(*value.dims[:at], x.dims[axis], *value.dims[at:]) for value, at in zip(scanned, stacked_at, strict=True)]
    groups = [*zip(initial, states, updated, strict=True), *([value] for value in scanned)]
    attributes = {
        "num_scan_inputs": 1,
        "scan_input_axes": [ops.spelled(b, axis, x.rank)],
        "scan_input_directions": [b.dice.one(0, 1)],
        "scan_output_axes": stacked_at,
        "scan_output_directions": [b.dice.one(0, 1) for _ in scanned],
    }
    return b.dice.some(
        _results(b, "Scan", [*initial, x], groups, [dims] * len(states) + shapes, body=body, **attributes)
    )


def _free_names(nodes, defined):
    """The names that the nodes read from outside, in order."""
    defined = set(defined)
    for node in nodes:
        yield from (name for name in node.input if name and name not in defined)
        for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            yield from _free_names(graph.node, defined | {value.name for value in [*graph.input, *graph.initializer]})
        defined.update(node.output)


def _define(b, scope, outputs, **attributes):
    """Makes a function of a scope. Gives its name, and the outer values that stand for its inputs."""
    inputs = list(dict.fromkeys(_free_names(scope.nodes, ())))
    imports = [helper.make_opsetid("", b.opset), helper.make_opsetid("local", 1)]
    name = b.unique_name("Function")
    b.functions.append(
        helper.make_function(
            "local", name, inputs, [value.name for value in outputs], scope.nodes, imports, **attributes
        )
    )
    return name, [b.values[input_name] for input_name in inputs]


@motif(since=13, floats=(F32,), special=True, nests=True, weight=3)
def function(b):
    with b.nested(is_function=True) as scope:
        results = add_some(b, b.dice.one(1, 2))[-2:]
    name, inputs = _define(b, scope, results)
    groups, dims = [[value] for value in results], [value.dims for value in results]
    return [
        output for _ in range(b.dice.one(1, 1, 2)) for output in _results(b, name, inputs, groups, dims, domain="local")
    ]


@motif(since=13, floats=(F32,), nests=True)
def function_with_attribute(b):
    """Each call gives the attribute its own value, or leaves it to the function's default or to the operator's."""
    x = b.pick(range(4), empty=True)
    with b.nested(is_function=True) as scope:
        results = []
        for given in (None, "slope"):
            results.append(b.op("LeakyRelu", x))
            if given:
                reference = onnx.AttributeProto(name="alpha", ref_attr_name=given, type=onnx.AttributeProto.FLOAT)
                scope.nodes[-1].attribute.append(reference)
        result = b.op("Add", *results, gain=2)
    has_default = b.dice.chance(0.5)
    declared = (
        {"attribute_protos": [helper.make_attribute("slope", 0.25)]} if has_default else {"attributes": ["slope"]}
    )
    name, _ = _define(b, scope, [result], **declared)
    return [b.op(name, x, domain="local", slope=b.dice.one(None, 0.5, 0.75), gain=2) for _ in range(b.dice.one(1, 2))]
