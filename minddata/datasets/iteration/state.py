"""A position as JSON data. Users store that, so its format is a promise."""

import hashlib
import json
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from minddata.core.config import ErrorSamplesMode
from minddata.core.transform import without_addresses
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.position import Position, Seed

VERSION = 2
"""The version of saved states. Raise it whenever a change makes a step give other rows: see `Node.changed_in`."""

Spelling = Callable[[str], str]
"""Rewrites a step's fingerprint before it is hashed into a state."""


class Pipeline(NamedTuple):
    """The pipeline that a saved state belongs to. The state holds a digest of it."""

    node: Node
    on_error: ErrorSamplesMode
    spelling: Spelling = str

    def digest(self, version: int = VERSION) -> str:
        former = {step.fingerprint(): step.former_fingerprint(version) for step in self.node.walk()}
        lines = (self.spelling(former.get(line, line)) for line in self.node.fingerprints())
        return _digest(without_addresses("\n".join([self.on_error.name, *lines])))

    def is_that_of(self, digest: str, version: int) -> bool:
        """Whether a saved digest is this pipeline's.

        For version 1 it also tries the fingerprints with their `former_words`. Both are needed, because such a text has
        changed only where it comes from a source's roles, and not where the user wrote it.
        """
        if digest == self.digest(version):
            return True
        words = dict.fromkeys(pair for step in self.node.walk() for pair in step.former_words)

        def respelled(line: str) -> str:
            for new, former in words:
                line = line.replace(new, former)
            return self.spelling(line)

        return version < 2 and digest == self._replace(spelling=respelled).digest(version)


def to_state(position: Position, pipeline: Pipeline) -> dict[str, Any]:
    state = {
        "version": VERSION,
        "pipeline": pipeline.digest(),
        "seed": position.seed.value,
        "seeded": position.seed.is_users,
        "borrowed": position.seed.is_borrowed,
        "epoch": position.epoch,
        "turn": position.turn,
        "cursor": position.cursor,
    }
    if position.seed.for_order is not None:
        state["order_seed"] = position.seed.for_order
    return {**state, "checksum": _checksum(state)}


def from_state(state: Mapping[str, Any], pipeline: Pipeline) -> Position:
    if not isinstance(state, Mapping) or not isinstance(version := state.get("version"), int):
        raise ValueError("this is not an iterator's state: pass what state_dict() returned")
    if not 1 <= version <= VERSION:
        raise ValueError(f"this state has version {version}, which needs a newer minddata")
    if state.get("checksum") != _checksum(state):
        raise ValueError("this state was changed or cut short after it was saved")
    if not pipeline.is_that_of(state["pipeline"], version):
        raise ValueError("this state is from another pipeline: its source, shard, steps, ops or error mode differ")
    seed = Seed(state["seed"], state["seeded"], state.get("borrowed", False), state.get("order_seed"))
    steps = (step for step in pipeline.node.walk() if step.has_changed_since(version, seed))
    if changed := sorted({step.fingerprint() for step in steps}):
        warnings.warn(
            f"this state is from an earlier release, in which {' and '.join(changed)} gave other rows. It resumes at "
            "its epoch and position, with the rows of this release: see the changelog.",
            stacklevel=3,
        )
    return Position(seed, state["epoch"], state.get("turn", 0), state["cursor"])


def _checksum(state: Mapping[str, Any]) -> str:
    """A digest of the state's fields. Some count only if present: version 1 has no "turn", and may lack "borrowed"."""
    names = "pipeline", "seed", "seeded", "epoch", "cursor", *sorted({"borrowed", "order_seed", "turn"} & state.keys())
    return _digest(json.dumps([state.get(name) for name in names], default=repr))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
