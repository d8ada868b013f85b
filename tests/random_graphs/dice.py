"""Random choices that can be played again with one of them changed, which turns a motif into its near miss."""

import random

import numpy as np


class Dice:
    def __init__(self, source, tape=()):
        self.source = source
        self.tape = list(tape)
        self.position = 0

    @classmethod
    def seeded(cls, seed):
        return cls(random.Random(seed))

    def again(self, changes=0):
        """Dice that repeat the choices made so far, but for `changes` of them."""
        tape = list(self.tape)
        for _ in range(changes if tape else 0):
            tape[self.source.randrange(len(tape))] = self.source.random()
        return Dice(self.source, tape)

    def unit(self):
        if self.position == len(self.tape):
            self.tape.append(self.source.random())
        self.position += 1
        return self.tape[self.position - 1]

    def chance(self, probability):
        return self.unit() < probability

    def between(self, low, high):
        """Both ends are included."""
        return low + int(self.unit() * (high - low + 1))

    def among(self, options):
        return options[int(self.unit() * len(options))]

    def one(self, *options):
        return self.among(options)

    def mostly(self, usual, *others):
        """What a pattern looks for, or now and then something that it must not take for that."""
        return self.among(others) if self.chance(0.12) else usual

    def shuffled(self, items):
        return sorted(items, key=lambda _: self.unit())

    def some(self, items, least=1):
        """A subset in random order."""
        items = self.shuffled(items)
        return items[: self.between(min(least, len(items)), len(items))]

    def signed(self, axis, rank):
        return axis - rank if self.chance(0.4) else axis

    def numpy(self):
        return np.random.default_rng(int(self.unit() * 2**53))
