"""Builds one random model: its scopes, operands, constants and nodes. The motifs say what goes into it."""

import contextlib
import dataclasses
import itertools
import math

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .dice import Dice
from .values import (
    BOOL,
    F16,
    F32,
    F64,
    FEEDS,
    TOLERANCES,
    Dynamic,
    Value,
    broadcast,
    is_static,
    least,
    product,
    shape_on,
    sizes_of,
)

MAX_GAIN = 12
MAX_ELEMENTS = 3000

# These round nothing, whatever their type.
EXACT = frozenset(
    [
        "Abs",
        "Cast",
        "CastLike",
        "Ceil",
        "Clip",
        "Compress",
        "Concat",
        "ConstantOfShape",
        "DepthToSpace",
        "Dropout",
        "Expand",
        "Flatten",
        "Floor",
        "Gather",
        "GatherElements",
        "GatherND",
        "Identity",
        "Max",
        "MaxPool",
        "Min",
        "Neg",
        "OneHot",
        "Pad",
        "ReduceMax",
        "ReduceMin",
        "Relu",
        "Reshape",
        "ReverseSequence",
        "Round",
        "ScatterElements",
        "ScatterND",
        "Sign",
        "Slice",
        "SpaceToDepth",
        "Split",
        "Squeeze",
        "Tile",
        "TopK",
        "Transpose",
        "Trilu",
        "Unsqueeze",
        "Where",
        "SequenceAt",
        "SequenceConstruct",
        "SequenceErase",
        "SequenceInsert",
        "SplitToSequence",
        "ConcatFromSequence",
    ]
)


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(dtype)


def declare(value, sizes=True):
    """Without `sizes` only the rank is declared."""
    dims = value.stale_dims or [(dim if is_static(dim) else dim.name) if sizes else None for dim in value.dims]
    return helper.make_tensor_value_info(value.name, element_type(value.dtype), dims)


@dataclasses.dataclass
class Scope:
    """A graph or function body under construction."""

    is_function: bool = False
    nodes: list = dataclasses.field(default_factory=list)
    initializers: list = dataclasses.field(default_factory=list)
    produced: list = dataclasses.field(default_factory=list)  # Outputs of nodes, other than constants.
    operands: list = dataclasses.field(default_factory=list)  # What later motifs may build on.
    constants: dict = dataclasses.field(default_factory=dict)


class Builder:
    def __init__(self, seed, opset, dtype=None):
        self.opset = opset
        # The motif under way rolls `dice`. What a repeat of it need not repeat is left to `layout`.
        self.layout = Dice.seeded(seed)
        self.dice = Dice(self.layout.source)
        self.random = self.layout.numpy()
        self.float = dtype or self.layout.one(*[F32] * 8, F64, F16)
        # Inputs then hold NaN and infinities, and only motifs whose operators define them are used.
        self.special = self.float == F32 and self.layout.chance(0.1)
        self.ir3 = opset == 9 and self.layout.chance(0.3)
        # Weights then outgrow the size up to which they are kept in memory.
        self.wide = self.float != F16 and self.layout.chance(0.12)
        self.scopes = [Scope()]
        self.inputs = []
        self.feeds = [{} for _ in range(FEEDS)]
        self.functions = []
        self.required_outputs = []
        self.values = {}
        self.picked = []
        self.preferred = []
        self.next_local = 0
        self._numbers = itertools.count()
        # People give one name to axes that differ.
        names = self.layout.one(*["NMK"] * 4, "NNK", "NNN")
        self._symbols = [self._symbol(name) for name in names]
        self._empty_symbol = Dynamic(tuple(self.layout.shuffled([0, 0, 1, 2, 5])), "Z")
        self._empty_share = self.layout.one(0, 0, 0.1, 0.3)
        self._dynamic_share = self.layout.one(0, 0.3, 0.6)

    @property
    def scope(self):
        return self.scopes[-1]

    @contextlib.contextmanager
    def nested(self, is_function=False):
        self.scopes.append(Scope(is_function))
        yield self.scope
        self.scopes.pop()

    def unique_name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def local(self, dtype, dims, **traits):
        """A value of the current scope. Sibling scopes may use its name too."""
        self.next_local += 1
        return self._value(f"t{self.next_local}", dtype, dims, **traits)

    def _value(self, name, dtype, dims, **traits):
        value = self.values[name] = Value(name, dtype, tuple(dims), **traits)
        value.tolerance = max(value.tolerance, TOLERANCES.get(dtype, 0))
        return value

    # Operands

    def _symbol(self, name):
        return Dynamic(tuple(self.layout.shuffled([1, 1, 2, 3, 4, 5, 7])[:FEEDS]), name)

    def dim(self, static=False, empty=False):
        """A dimension for a new input."""
        if empty and self.layout.chance(self._empty_share):
            return 0 if static or self.layout.chance(0.3) else self._empty_symbol
        if static or not self.layout.chance(self._dynamic_share):
            return self.layout.one(1, 2, 2, 3, 3, 4, 6)
        return self._symbol(None) if self.layout.chance(0.15) else self.layout.among(self._symbols)

    def numbers(self, dtype, shape):
        if dtype == BOOL:
            return np.asarray(self.random.random(shape) < 0.5)
        if dtype.kind != "f":
            return np.asarray(self.random.integers(0 if dtype.kind == "u" else -5, 6, shape), dtype)
        numbers = self.random.uniform(-2, 2, shape)
        # Halves give ties and zeros.
        return np.where(self.random.random(shape) < 0.3, np.round(numbers * 2) / 2, numbers).astype(dtype)

    def fed(self, arrays, dims):
        """An input with these contents on the feeds."""
        value = self._value(self.unique_name("x"), arrays[0].dtype, dims)
        self.inputs.append(value)
        for feed, array in zip(self.feeds, arrays, strict=True):
            feed[value.name] = array
        return value

    def input(self, dims, dtype=None):
        dtype = dtype or self.float
        arrays = [self.numbers(dtype, shape_on(feed, dims)) for feed in range(FEEDS)]
        if self.special and dtype.kind == "f":
            specials = self.random.choice([np.nan, np.inf, -np.inf], arrays[-1].shape)
            arrays[-1] = np.where(self.random.random(specials.shape) < 0.3, specials, arrays[-1]).astype(dtype)
        value = self.fed(arrays, dims)
        self.scopes[0].operands.append(value)
        return value

    def operand(self, dims, dtype=None, exact=False):
        """A value of just these dimensions."""
        dims = tuple(dims)
        return self._choose(dtype, exact, lambda value: value.dims == dims, lambda: dims, reuse=0.5)

    def pick(self, ranks=(1, 2, 3, 4), dtype=None, static=(), exact=False, empty=()):
        """A value to build on, which is most often the latest. `static` and `empty` list axes, or are True for all."""
        ranks = (ranks,) if isinstance(ranks, int) else ranks

        def lists(axes, axis, rank):
            return axes is True or axis in axes or axis - rank in axes

        def suits(value):
            return value.rank in ranks and all(
                (is_static(dim) or not lists(static, axis, value.rank))
                and (least(dim) or lists(empty, axis, value.rank))
                for axis, dim in enumerate(value.dims)
            )

        def new_dims():
            rank = self.layout.among(ranks)
            dims = [self.dim(lists(static, axis, rank), lists(empty, axis, rank)) for axis in range(rank)]
            if self.wide and rank:
                dims[self.layout.one(-1, min(1, rank - 1))] = 24
            return dims

        return self._choose(dtype, exact, suits, new_dims, reuse=0.85)

    def _choose(self, dtype, exact, suits, new_dims, reuse):
        dtype = dtype or self.float
        max_gain = 3 if dtype == F16 else MAX_GAIN

        def is_usable(value):
            is_tame = value.gain <= max_gain and max(sizes_of(product(value.dims))) <= MAX_ELEMENTS
            return value.dtype == dtype and (value.exact or not exact) and is_tame and suits(value)

        choice = self.preferred.pop(0) if self.preferred else None
        visible = [value for scope in self.scopes for value in scope.operands]
        if choice not in visible or not is_usable(choice):
            options = list(filter(is_usable, visible)) if self.layout.chance(reuse) else []
            choice = self.layout.one(options[-1], options[-1], self.layout.among(options)) if options else None
        if choice is None:
            dims = new_dims()
            folds = all(map(is_static, dims)) and self.layout.chance(0.12)
            choice = self.constant(self.numbers(dtype, dims)) if folds else self.input(dims, dtype)
        self.picked.append(choice)
        return choice

    # Constants

    def constant(self, contents, dtype=None, override=None):
        """A constant in any of its forms. With `override` it may be a default, which one feed replaces by that."""
        array = np.asarray(contents, dtype)
        key = (array.dtype, array.shape, array.tobytes())
        in_function = any(scope.is_function for scope in self.scopes)
        for scope in self.scopes[-1:] if in_function else self.scopes:
            if key in scope.constants and self.layout.chance(0.6):
                return scope.constants[key]

        scope = self.scope if in_function else self.layout.among(self.scopes)
        value = scope.constants[key] = self._value(self.unique_name("c"), array.dtype, array.shape)
        is_main = scope is self.scopes[0]
        if in_function or (self.ir3 and not is_main) or self.layout.chance(0.25):
            scope.nodes.append(helper.make_node("Constant", [], [value.name], **self._constant_attribute(array)))
            return value
        scope.initializers.append(numpy_helper.from_array(array, value.name))
        if is_main and self.ir3:
            self.inputs.append(value)
        elif is_main and override is not None and self.layout.chance(0.04):
            del scope.constants[key]
            self.inputs.append(value)
            self.feeds[1][value.name] = np.asarray(override, array.dtype)
        return value

    def _constant_attribute(self, array):
        short = {np.dtype("int64"): "value_int", F32: "value_float"}.get(array.dtype)
        if short and self.opset >= 12 and array.ndim <= 1 and array.size and self.layout.chance(0.5):
            return {short + "s" * array.ndim: array.tolist()}
        return {"value": numpy_helper.from_array(array)}

    def ints(self, contents):
        return self.constant(contents, np.int64)

    def filled(self, number, like, shape=()):
        return self.constant(np.full(shape, number), like.dtype)

    def weights(self, shape, dtype=None, scale=1.0, positive=False):
        """Random numbers whose size lies between half of `scale` and one and a half times it."""
        dtype = dtype or self.float
        random = self.dice.numpy()
        signs = 1 if positive else random.choice([-1, 1], shape)
        if dtype.kind != "f":
            return self.constant(random.integers(1, 4, shape) * signs, dtype)
        array = random.uniform(0.5, 1.5, shape) * signs * scale
        value = self.constant(array, dtype, override=array * 0.75)
        # Exporters leave the last step of a weight's computation in the graph.
        if self.layout.chance(0.04):
            return self.op("Identity", value, reusable=False)
        return value

    # Nodes

    def node(self, op_type, inputs, outputs, gain=1.0, exact=None, reusable=True, **attributes):
        """`outputs` are pairs of type and dimensions. An attribute or input that is None is left out."""
        present = [value for value in inputs if value is not None]
        exact = (op_type in EXACT if exact is None else exact) and all(value.exact for value in present)
        gain *= max([value.gain for value in present], default=1)
        tolerance = max([value.tolerance for value in present], default=0)
        values = []
        for dtype, dims in outputs:
            rounds = dtype is None or dtype.kind == "f"
            traits = {"exact": exact, "tolerance": tolerance} if rounds else {}
            values.append(self.local(dtype, dims, gain=1 if dtype == BOOL else gain, **traits))
        names = [value.name if value else "" for value in inputs]
        while names and not names[-1]:
            names.pop()
        given = {name: value for name, value in attributes.items() if value is not None}
        self.scope.nodes.append(helper.make_node(op_type, names, [value.name for value in values], **given))
        tensors = [value for value in values if value.dtype is not None]
        self.scope.produced += tensors
        if reusable and self.layout.chance(0.1):
            self.scope.operands += tensors
        return values

    def op(self, op_type, *inputs, dims=None, dtype=None, **options):
        """A node with one output, which by default has the first input's type and the inputs' broadcast shape."""
        if dims is None:
            dims = broadcast(*(value.dims for value in inputs))
        return self.node(op_type, inputs, [(dtype or inputs[0].dtype, dims)], **options)[0]

    def commuted(self, op_type, a, b, **options):
        return self.op(op_type, *self.dice.shuffled([a, b]), **options)

    def graph(self, scope, inputs, outputs):
        """Completes a scope. Declared sizes are optional in all but the main graph's inputs."""
        is_main = scope is self.scopes[0]
        return helper.make_graph(
            scope.nodes,
            self.unique_name("graph"),
            [declare(value, is_main or self.layout.chance(0.5)) for value in inputs],
            [declare(value, self.layout.chance(0.5)) for value in outputs],
            scope.initializers,
        )

    def model(self, outputs):
        graph = self.graph(self.scope, self.inputs, outputs)
        if self.layout.chance(0.2):
            graph.value_info.extend(declare(value) for value in self.scope.produced if value not in outputs)
        imports = [helper.make_opsetid("", self.opset)]
        ir_version = 3 if self.ir3 else max(4, helper.find_min_ir_version_for(imports))
        if self.functions:
            imports.append(helper.make_opsetid("local", 1))
            ir_version = max(ir_version, 9)
        return onnx.ModelProto(ir_version=ir_version, opset_import=imports, graph=graph, functions=self.functions)


def fan_in_scale(count):
    """The size of weights that keeps a sum of `count` products about as large as its operand."""
    return 1 / math.sqrt(max(count, 1))
