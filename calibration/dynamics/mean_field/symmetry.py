"""The permutations of the colours that leave an energy unchanged at every β.

Twelve colours can have 12! of them, so they are not listed. Colours that can be swapped in pairs
form a block, and every symmetry is a move of whole blocks followed by a shuffle within each.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calibration.dynamics.mean_field.energy import Energy, require_finite
from surrogate.checks import require

ROUNDING = 1e-13  # of U, relative to its largest value, with room for a sum of many terms
SAME_LOGIT = 1e-6  # solved logits are far more accurate than this
MOST_MOVES = 50_000  # of blocks; six pairs of colours have 720, and twelve on a circle 24


@dataclass(frozen=True, eq=False)
class Symmetry:
    """A permutation p acts on shares as shares[p]."""

    blocks: NDArray[np.int64]  # for each colour, the first colour of its block
    moves: NDArray[np.int64]  # a permutation for each way to move the blocks, the identity first

    @classmethod
    def of(cls, energy: Energy, beta_range: tuple[float, float]) -> Symmetry:
        test = _Test(energy, beta_range)
        blocks = _blocks(test)
        return cls(blocks, _moves(test, blocks))

    @cached_property
    def members(self) -> list[NDArray[np.int64]]:
        """The colours of each block."""
        return _members(self.blocks)

    @property
    def size(self) -> int:
        return len(self.moves) * math.prod(math.factorial(len(block)) for block in self.members)

    def sorted(self, values: NDArray) -> NDArray:
        """With each block in rising order, along the last axis."""
        result = np.array(values)
        for block in self.members:
            if len(block) > 1:
                result[..., block] = np.sort(values[..., block], axis=-1)
        return result

    def towards(self, values: NDArray, target: NDArray) -> NDArray[np.int64]:
        """The symmetry that brings each row of `values` nearest to `target`.

        It also makes their scalar product largest, since a permutation keeps lengths.
        """
        best = np.zeros(values.shape, np.int64)
        highest = np.full(values.shape[:-1], -np.inf)
        for move in self.moves:
            matched = self._matched(values, move, target)
            product = np.take_along_axis(values, matched, axis=-1) @ target
            best = np.where((product > highest)[..., None], matched, best)
            highest = np.maximum(product, highest)
        return best

    def nearest(self, values: NDArray, target: NDArray) -> NDArray:
        """The copy of each row of `values` that is nearest to `target`."""
        return np.take_along_axis(values, self.towards(values, target), axis=-1)

    def canonical(self, counts: NDArray) -> NDArray:
        """The same copy for all the rows that are copies of one another: the last in a lexicon."""
        best = self.sorted(counts)
        for move in self.moves[1:]:
            other = self.sorted(counts[..., move])
            differs = (other != best).argmax(axis=-1)[..., None]
            best = np.where(np.take_along_axis(other - best, differs, axis=-1) > 0, other, best)
        return best

    def shuffled(self, counts: NDArray, rng: np.random.Generator) -> NDArray:
        """Each row under a symmetry of its own, drawn uniformly."""
        result = counts.copy()
        if len(self.moves) > 1:
            moves = self.moves[rng.integers(len(self.moves), size=counts.shape[:-1])]
            result = np.take_along_axis(counts, moves, axis=-1)
        for block in self.members:
            if len(block) > 1:
                result[..., block] = rng.permuted(result[..., block], axis=-1)
        return result

    def copies(self, logits: NDArray) -> int:
        """How many different points the symmetries make of this one."""
        fixing = len(self._moves_that_fix(logits))
        for size in Counter(map(bytes, self._interchangeable(logits))).values():
            fixing *= math.factorial(size)
        return self.size // fixing

    def orbit(self, logits: NDArray) -> list[NDArray[np.int64]]:
        """A symmetry for each of those `copies`, found by swapping neighbours within blocks."""
        labels = (abs(logits - logits[:, None]) < SAME_LOGIT).argmax(axis=1)
        found = {labels[move].tobytes(): move for move in self.moves}
        swaps = [list(pair) for block in self.members for pair in itertools.pairwise(block)]
        waiting = list(found.values())
        for permutation in waiting:
            for swap in swaps:
                swapped = permutation.copy()
                swapped[swap] = permutation[swap[::-1]]
                if found.setdefault(labels[swapped].tobytes(), swapped) is swapped:
                    waiting.append(swapped)
        return waiting

    def averaging(self, logits: NDArray) -> NDArray:
        """The matrix that averages over the symmetries that fix this point."""
        linked = self._interchangeable(logits)
        within = linked / linked.sum(axis=1)
        return np.mean([within[move] for move in self._moves_that_fix(logits)], axis=0)

    def _interchangeable(self, logits: NDArray) -> NDArray[np.bool_]:
        same_block = self.blocks == self.blocks[:, None]
        return same_block & (abs(logits - logits[:, None]) < SAME_LOGIT)

    def _moves_that_fix(self, logits: NDArray) -> list[NDArray[np.int64]]:
        matched = (self._matched(logits, move, logits) for move in self.moves)
        return [move for move in matched if abs(logits[move] - logits).max() < SAME_LOGIT]

    def _matched(self, values: NDArray, move: NDArray, target: NDArray) -> NDArray[np.int64]:
        """`move`, followed by the shuffle that puts each block in the same order as `target`."""
        matched = np.broadcast_to(move, values.shape).copy()
        for block in self.members:
            if len(block) > 1:
                rising = np.argsort(values[..., move[block]], axis=-1)
                matched[..., block[np.argsort(target[block])]] = move[block][rising]
        return matched


class _Test:
    """Whether permutations leave U unchanged at random shares and β, near every corner too."""

    def __init__(self, energy: Energy, beta_range: tuple[float, float]) -> None:
        rng, colours = np.random.default_rng(0), energy.colours
        self.energy, self.colours = energy, colours
        self.shares = rng.dirichlet(np.ones(colours), 8 + colours)
        self.shares[8:] = 0.1 * self.shares[8:] + 0.9 * np.eye(colours)
        self.betas = rng.uniform(*beta_range, len(self.shares))

    def passes(self, permutations: NDArray, shares: NDArray) -> NDArray[np.bool_]:
        betas = self.betas[: len(shares)]
        before = self.energy.values(shares, betas)
        require_finite(np.isfinite(before), shares, betas)
        after = self.energy.values(shares[:, permutations], betas[:, None])
        tolerance = ROUNDING * (1 + abs(before).max())
        return np.all(abs(after - before[:, None]) <= tolerance, axis=0)


def _members(blocks: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    return [np.flatnonzero(blocks == first) for first in np.unique(blocks)]


def _blocks(test: _Test) -> NDArray[np.int64]:
    pairs = list(itertools.combinations(range(test.colours), 2))
    swaps = np.tile(np.arange(test.colours), (len(pairs), 1))
    for swap, (first, second) in zip(swaps, pairs, strict=True):
        swap[[first, second]] = second, first
    blocks = np.arange(test.colours)
    for first, second in itertools.compress(pairs, test.passes(swaps, test.shares)):
        blocks[second] = min(blocks[second], first)
    return blocks


def _moves(test: _Test, blocks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Place one block at a time. Where the others have equal shares, their places do not matter."""
    members, last = _members(blocks), blocks.max()
    moves = np.full((1, test.colours), last)  # the last block stands in for all the unplaced ones
    for block in members:
        candidates = []
        for place in members:
            if len(place) == len(block):
                free = moves[moves[:, place[0]] == last]
                free[:, place] = block
                candidates.append(free)
        moves = np.concatenate(candidates)
        require(len(moves) <= MOST_MOVES, "log_weight has too many symmetries to list")
        shares, unplaced = test.shares.copy(), blocks > block[0]
        if unplaced.any():
            shares = shares[:2]
            shares[:, unplaced] = shares[:, unplaced].mean(axis=1, keepdims=True)
        moves = moves[test.passes(moves, shares)]
    return moves[np.lexsort(moves.T[::-1])]
