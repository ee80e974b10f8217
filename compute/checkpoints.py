"""Checkpoints: a solver's state as arrays and JSON, so that interrupted work goes on unchanged.

A state is a tree of dataclasses, named tuples and tuples, whose leaves are arrays or JSON values.
It is restored into the shape of the solver's first state, so no class is ever named by a file.
"""

import dataclasses
import io
import itertools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np

from compute.kernels.arrays import namespace


class Store(Protocol):
    """Where one run keeps its checkpoints. `write` must replace a name's content all at once."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, content: bytes) -> None: ...


class Checkpoint:
    """The place of one solver in a store."""

    def __init__(self, store: Store, name: str, seconds: float) -> None:
        self._store, self._name, self._seconds = store, name, seconds
        self._written, self._exists = time.monotonic(), False

    def restore(self, like: Any) -> Any:
        """The last state saved, or `like` if there is none."""
        content = self._store.read(self._name)
        if content is None:
            return like
        self._exists = True
        with np.load(io.BytesIO(content)) as arrays:
            return _rebuilt(like, json.loads(arrays["tree"].item()), arrays)

    def offer(self, state: Any, last: bool) -> None:
        """Save the state if one is due. A solver that has been saved also saves its last state."""
        if time.monotonic() - self._written >= self._seconds or (last and self._exists):
            arrays, file = dict[str, Any](), io.BytesIO()
            tree = json.dumps(_flattened(state, arrays))
            np.savez(file, tree=tree, **arrays)
            self._store.write(self._name, file.getvalue())
            self._written, self._exists = time.monotonic(), True


_upcoming: ContextVar[Iterator[Checkpoint] | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpointing(store: Store, seconds: float = 30) -> Iterator[None]:
    """Every solver driven inside resumes from `store`, and saves to it this often."""
    token = _upcoming.set(Checkpoint(store, f"{n}.npz", seconds) for n in itertools.count())
    try:
        yield
    finally:
        _upcoming.reset(token)


def next_checkpoint() -> Checkpoint | None:
    """Solvers are told apart by the order in which a run starts them."""
    upcoming = _upcoming.get()
    return next(upcoming) if upcoming else None


Arrays = dict[str, np.ndarray]
Share = Callable[[int, Callable[[int], bytes]], list[bytes]]
"""Gives every part's answer. It may compute some, and have other machines compute the rest."""

_share: ContextVar[Share | None] = ContextVar("share", default=None)


@contextmanager
def sharing(share: Share | None) -> Iterator[None]:
    """Every `in_parts` inside goes through `share`."""
    token = _share.set(share)
    try:
        yield
    finally:
        _share.reset(token)


def in_parts(count: int, part: Callable[[int], Arrays]) -> list[Arrays]:
    """`part(0)` to `part(count - 1)`, each of which must depend on its number alone.

    Another machine helps by repeating the run up to this call, so what comes before it should be
    brief and must be deterministic.
    """
    share = _share.get()
    if share is None or count < 2:
        return [part(number) for number in range(count)]

    def packed(number: int) -> bytes:
        with sharing(None):
            np.savez(file := io.BytesIO(), allow_pickle=False, **part(number))
        return file.getvalue()

    return [dict(np.load(io.BytesIO(content))) for content in share(count, packed)]


def _parts(node: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(node):
        return {field.name: getattr(node, field.name) for field in dataclasses.fields(node)}
    return node._asdict() if hasattr(node, "_asdict") else None


def _flattened(node: Any, arrays: dict[str, Any]) -> Any:
    if (parts := _parts(node)) is not None:
        return {"parts": {name: _flattened(part, arrays) for name, part in parts.items()}}
    if isinstance(node, tuple):
        return {"items": [_flattened(item, arrays) for item in node]}
    if hasattr(node, "dtype"):
        name = f"array_{len(arrays)}"
        arrays[name] = node.get() if hasattr(node, "get") else node
        return {"array": name}
    return {"value": node}


def _rebuilt(like: Any, tree: dict[str, Any], arrays: Any) -> Any:
    if "parts" in tree:
        parts = tree["parts"].items()
        return type(like)(**{n: _rebuilt(getattr(like, n), part, arrays) for n, part in parts})
    if "items" in tree:
        likes = itertools.chain(like or (), itertools.repeat(like[-1] if like else None))
        return tuple(_rebuilt(a, b, arrays) for a, b in zip(likes, tree["items"], strict=False))
    if "array" in tree:
        on_card = hasattr(like, "get")
        array = arrays[tree["array"]]
        return namespace(like).asarray(array) if on_card else array[()]
    return tree["value"]
