import dataclasses
from collections.abc import Callable

from ..dice import Dice
from ..values import F16, F32, F64

MOTIFS = []


@dataclasses.dataclass(frozen=True)
class Motif:
    """`build` takes a Builder and gives a value, or a list of them."""

    build: Callable
    since: int = 9
    floats: tuple = (F16, F32, F64)  # Those for which ONNX Runtime has its operators.
    special: bool = False  # Whether the standard says what it does with NaN and infinity.
    nests: bool = False
    weight: int = 1


def motif(**traits):
    def register(build):
        MOTIFS.append(Motif(build, **traits))
        return build

    return register


def _suits(candidate, b, only):
    if only and len(b.scopes) == 1 and candidate.build.__name__ not in only:
        return False
    fits_depth = not candidate.nests or len(b.scopes) < 3
    return b.opset >= candidate.since and b.float in candidate.floats and candidate.special >= b.special and fits_depth


def _play(b, chosen, dice, operands):
    outer = b.dice, b.picked, b.preferred
    b.dice, b.picked, b.preferred = dice, [], list(operands)
    result = chosen.build(b)
    picked = b.picked
    b.dice, b.picked, b.preferred = outer
    return result if isinstance(result, list) else [result], picked


def add_some(b, count, only=()):
    """Adds motifs to the current scope, and gives those of their results that were computed in it."""
    options = [option for option in MOTIFS if _suits(option, b, only)] or [MOTIFS[0]]
    results = []
    while len(results) < count:
        chosen = b.layout.source.choices(options, [option.weight for option in options])[0]
        dice = Dice(b.layout.source)
        values, operands = _play(b, chosen, dice, ())
        # A repeat on the same operands shares weights, and is a common subexpression or just fails to be one.
        if b.layout.chance(0.15):
            values += _play(b, chosen, dice.again(b.layout.one(0, 1, 1, 2)), operands)[0]
        values = [value for value in values if value in b.scope.produced]
        b.scope.operands += values
        results += values
    return results
