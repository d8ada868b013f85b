"""What the generator knows of each value: its shape on every feed, and how far rounding may have moved it."""

import dataclasses
import functools
import operator

import numpy as np

FEEDS = 5

F16, F32, F64 = map(np.dtype, ("float16", "float32", "float64"))
I8, U8, I32, I64, BOOL = map(np.dtype, ("int8", "uint8", "int32", "int64", "bool"))

# Both relative and absolute. The generator keeps graphs well conditioned so that these can stay as they are.
TOLERANCES = {F16: 2e-2, F32: 1e-4, F64: 1e-6}


@dataclasses.dataclass(frozen=True)
class Dynamic:
    """A dimension that the model leaves open, with its size on each feed. Other dimensions are plain integers."""

    sizes: tuple[int, ...]
    name: str | None = dataclasses.field(default=None, compare=False)

    def __add__(self, other):
        return each(operator.add, self, other)

    def __mul__(self, other):
        return each(operator.mul, self, other)

    __radd__ = __add__
    __rmul__ = __mul__


def sizes_of(dim):
    return dim.sizes if isinstance(dim, Dynamic) else (dim,) * FEEDS


def is_static(dim):
    return not isinstance(dim, Dynamic)


def least(dim):
    return min(sizes_of(dim))


def each(function, *dims):
    """Applies a function of sizes feed by feed."""
    if all(map(is_static, dims)):
        return function(*dims)
    return Dynamic(tuple(map(function, *map(sizes_of, dims))))


def product(dims):
    return functools.reduce(operator.mul, dims, 1)


def shape_on(feed, dims):
    return tuple(sizes_of(dim)[feed] for dim in dims)


def _broadcast_pair(a, b):
    if b in (1, a):
        return a
    return b if a == 1 else each(lambda x, y: y if x == 1 else x, a, b)


def broadcast(*shapes):
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(functools.reduce(_broadcast_pair, column) for column in zip(*padded, strict=True))


def replaced(dims, axis, dim):
    result = list(dims)
    result[axis] = dim
    return tuple(result)


@dataclasses.dataclass(eq=False)
class Value:
    name: str
    dtype: np.dtype | None  # None for a sequence.
    dims: tuple
    # No rounding led to it, so an equivalent graph gives the same bits. Only such values may be compared or rounded.
    exact: bool = True
    # Roughly how much larger than an input it can be, and its rounding errors with it.
    gain: float = 1.0
    tolerance: float = 0.0
    # What the model declares instead of `dims`: the sizes that an exporter happened to see.
    stale_dims: tuple | None = None

    @property
    def rank(self):
        return len(self.dims)

    @property
    def can_be_empty(self):
        return any(least(dim) == 0 for dim in self.dims)

    @property
    def is_float(self):
        return self.dtype in TOLERANCES
