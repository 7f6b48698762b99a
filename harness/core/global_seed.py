"""Seeds the random generators that others' code uses without being handed one."""

import random
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np

_entropy: ContextVar[random.Random | None] = ContextVar("entropy", default=None)


@contextmanager
def global_seed(seed: int | None) -> Iterator[None]:
    """Seed ``random``, numpy and torch from 0 to 2³² − 1, and put their states back afterwards.

    numpy's generators that are made without a seed, such as ``default_rng()``, follow it too.
    """
    if seed is None:
        yield
        return
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        random.seed(seed)
        undo.callback(np.random.set_state, np.random.get_state(legacy=False))
        np.random.seed(seed)
        # Every unseeded generator of numpy's takes its entropy from this one name.
        vars(np.random.bit_generator)["randbits"] = _random_bits
        undo.callback(_entropy.reset, _entropy.set(random.Random(seed)))
        if torch := sys.modules.get("torch"):
            if hasattr(torch, "get_rng_state"):
                undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed)
        else:
            finder = _SeedsTorchOnImport(seed)
            sys.meta_path.insert(0, finder)
            undo.callback(sys.meta_path.remove, finder)
        yield


def _random_bits(count: int) -> int:
    seeded = _entropy.get()
    return secrets.randbits(count) if seeded is None else seeded.getrandbits(count)


class _SeedsTorchOnImport:
    """For a function that imports torch in its body, so that its first call is like the rest."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            execute(module)
            module.manual_seed(self._seed)

        loader.exec_module = execute_and_seed
        return spec
