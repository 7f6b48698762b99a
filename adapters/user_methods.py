"""Users' own Python and R functions, as methods."""

import inspect
import re
import sys
import sysconfig
import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial, reduce
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

from numba.core.event import install_timer

from omiparity.adapters.method import Method
from omiparity.adapters.problem import Problem
from omiparity.adapters.r.reference import NeedsR, r_input
from omiparity.adapters.r.session import Call
from omiparity.adapters.r.values import WithAttributes
from omiparity.adapters.registry import all_methods, find_method
from omiparity.adapters.spec import Gives, Spec, Takes
from omiparity.adapters.user_results import as_returned, interpreted, python_name
from omiparity.core.errors import InputError, RefusalError
from omiparity.core.fit import Fit
from omiparity.core.precomputed import Distances

_R_FUNCTION = re.compile(r"[A-Za-z][A-Za-z0-9.]*::[\w.]+")
_LIBRARY_FOLDERS = ("stdlib", "purelib", "platlib")
_FORMALS_SCRIPT = Path(__file__).with_name("r") / "formals.R"


def user_method(given: Any, folder: Path | None = None) -> "UserMethod | None":
    """Wrap a user's function. Anything else, a registered method's name included, gives None.

    Parameters
    ----------
    given : callable or str
        A Python callable, ``file.py:function``, ``module:function``, ``package::function`` or
        ``file.R:function``.
    folder : Path, optional
        Where relative paths start and modules are also looked for. By default the working folder.
    """
    if callable(given):
        return PythonFunction(given)
    if not isinstance(given, str):
        return None
    if _R_FUNCTION.fullmatch(given):
        return RFunction(given)
    place, _, function = given.rpartition(":")
    folder = (folder or Path()).absolute()
    if place.lower().endswith((".py", ".r")):
        path = folder / Path(place).expanduser()
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        if path.suffix != ".py":
            return RFunction(function, path)
        return PythonFunction(Located(path.parent, path.name, function))
    if not all(part.isidentifier() for part in place.split(".")) or _is_engine(place, given):
        return None
    return PythonFunction(Located(folder, place, function))


def _is_engine(place: str, name: str) -> bool:
    if place in ("r", "py"):
        return True
    try:
        return bool(find_method(name))
    except InputError:
        return any(method.engine == place for method in all_methods().values())


class VectorProblem(Problem):
    """A problem of one column, which users' functions get as a vector."""


@dataclass(frozen=True)
class UserMethod(Method):
    """A function that declares nothing, and so gets only the parameters that the user set.

    Attributes
    ----------
    raw : bool
        Whether the result stays as it was returned, without a search for labels or an embedding.
    """

    raw: bool = field(default=False, kw_only=True)

    @property
    def name(self) -> str:
        return self.spec.name

    def resolve(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(given)

    def run(self, problem: Problem, params: Mapping[str, Any], time_limit: float | None) -> Fit:
        params = {**params} if problem.y is None else {"y": problem.y, **params}
        fit = self._call(problem, params, time_limit)
        return fit if self.raw else interpreted(fit, len(problem.x), problem.ids)

    @abstractmethod
    def source_files(self) -> tuple[Path, ...]:
        """The file that defines the function, where there is one."""

    @abstractmethod
    def _call(self, problem: Problem, params: dict[str, Any], time_limit: float | None) -> Fit: ...

    def _declare(self, name: str, *, random: bool) -> None:
        spec = Spec(
            name=name,
            summary="A user's function",
            gives=Gives.VALUES,
            takes=tuple(Takes),
            random=random,
            finite=False,
        )
        object.__setattr__(self, "spec", spec)


@dataclass(frozen=True)
class Located:
    """Where a Python function is. It travels to other processes in place of the function."""

    folder: Path
    module: str  # a module's name, or that of a file in the folder
    function: str

    @property
    def is_file(self) -> bool:
        return self.module.endswith(".py")

    def load(self) -> Any:
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        try:
            path = self.folder / self.module
            module = _run(path, path.read_bytes()) if self.is_file else import_module(self.module)
            function = reduce(getattr, self.function.split("."), module)
        except (Exception, SystemExit) as error:
            raise InputError(f"Cannot load {self}: {type(error).__name__}: {error}") from error
        if not callable(function):
            raise InputError(f"{self} is not a function.")
        return function

    def __str__(self) -> str:
        return f"{self.module}:{self.function}"


@lru_cache(maxsize=32)
def _run(path: Path, source: bytes) -> ModuleType:
    """Keyed by the source, so that an edit takes effect. Python's own cache can miss one."""
    module = ModuleType(f"{path.stem}_{sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), vars(module))
    return module


@dataclass(frozen=True)
class PythonFunction(UserMethod):
    """``function(x, **params)``. It also gets ``seed``, if its signature names one."""

    target: Callable[..., Any] | Located
    engine = "user"

    def __post_init__(self) -> None:
        try:
            random = "seed" in inspect.signature(self.function).parameters
        except InputError:
            raise
        except (TypeError, ValueError):  # compiled functions may have no signature
            random = False
        name = str(self.target)
        if not isinstance(self.target, Located):
            name = getattr(self._unwrapped, "__name__", type(self.target).__name__)
        self._declare(name, random=random)

    @property
    def function(self) -> Any:
        return self.target.load() if isinstance(self.target, Located) else self.target

    @property
    def _unwrapped(self) -> Any:
        function = self.function
        return inspect.unwrap(function.func if isinstance(function, partial) else function)

    @property
    def _module(self) -> ModuleType | None:
        return sys.modules.get(getattr(self._unwrapped, "__module__", ""))

    @property
    def local_module(self) -> ModuleType | None:
        """The module of a function that was passed as such, unless it is an installed one."""
        file = getattr(self._module, "__file__", None)
        is_local = file and not is_installed(file) and not isinstance(self.target, Located)
        return self._module if is_local else None

    def source_files(self) -> tuple[Path, ...]:
        names = [getattr(self._module, "__file__", None)]
        if isinstance(self.target, Located) and self.target.is_file:
            names.insert(0, self.target.folder / self.target.module)
        return tuple(dict.fromkeys(Path(name) for name in names if name and Path(name).is_file()))

    def _call(self, problem: Problem, params: dict[str, Any], time_limit: float | None) -> Fit:
        if time_limit is not None:
            raise InputError(f"time_limit applies to R functions, and {self.name} is not one.")
        function, x, params = self.function, port_input(problem), deepcopy(params)
        if self.spec.random:
            params["seed"] = problem.seed
        compiling: list[float] = []
        with (
            warnings.catch_warnings(record=True) as caught,
            install_timer("numba:compiler_lock", compiling.append),
        ):
            warnings.simplefilter("always")
            start = perf_counter()
            try:
                result = function(x, **params)
            except ValueError as error:
                raise RefusalError(f"{self.name}: {error}") from error
            elapsed = perf_counter() - start
        fit = as_returned(result)
        return replace(
            fit,
            warnings=(*fit.warnings, *(str(one.message) for one in caught)),
            seconds=max(elapsed - sum(compiling), 0.0),
        )


def is_installed(file: str) -> bool:
    """Whether a module's file belongs to Python or to one of its libraries."""
    return any(Path(file).is_relative_to(sysconfig.get_path(name)) for name in _LIBRARY_FOLDERS)


def port_input(problem: Problem) -> Any:
    """A fresh array. Distances and kernels are square matrices."""
    if isinstance(problem.x, Distances):
        return problem.x.square()
    return (
        problem.numbers.flatten() if isinstance(problem, VectorProblem) else problem.numbers.copy()
    )


@dataclass(frozen=True)
class RFunction(NeedsR, UserMethod):
    """``package::function``, or the function of that name in `script`."""

    function: str
    script: Path | None = None
    environment: str | None = None
    engine = "r"

    def __post_init__(self) -> None:
        place = f"{self.script.name}:" if self.script else ""
        self._declare(place + self.function, random=True)

    @property
    def scripts(self) -> tuple[Path, ...]:
        return (self.script,) if self.script else ()

    @property
    def needs(self) -> tuple[str, ...]:
        """The function's package, or those that the script names outside its comments."""
        if self.script is None:
            return (self.function.partition("::")[0],)
        code = self.script.read_text(encoding="utf-8")
        attached = re.findall(r"(?m)^[^#\n]*?\blibrary\(\s*[\"']?([\w.]+)[\"']?\s*\)", code)
        bare = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*""", "", code)
        return tuple(dict.fromkeys([*attached, *re.findall(r"([A-Za-z][\w.]*)::", bare)]))

    def source_files(self) -> tuple[Path, ...]:
        return self.scripts

    def r_arguments(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """`params` under the function's own names, such as ``iter.max`` for ``iter_max``."""
        return {self._r_names.get(name, name): value for name, value in params.items()}

    @cached_property
    def _r_names(self) -> dict[str, str]:
        call = Call(
            function="argument_names",
            args=[self.function],
            scripts=[*self.scripts, _FORMALS_SCRIPT],
        )
        try:
            names = list(self.session().call(call).value)
        except InputError as error:
            cause = str(error).removeprefix(f"R could not load {call.function}: ")
            raise InputError(f"R could not load {self.name}: {cause}") from None
        return {python_name(name): name for name in names} | {name: name for name in names}

    def _call(self, problem: Problem, params: dict[str, Any], time_limit: float | None) -> Fit:
        session = self.session()
        call = Call(
            function=self.function,
            args=[r_function_input(problem)],
            kwargs=self.r_arguments(params),
            scripts=self.scripts,
            packages=self.needs,
            seed=problem.seed,
        )
        answer = session.call(call, time_limit)
        return replace(
            as_returned(answer.value),
            warnings=answer.warnings,
            seconds=answer.seconds,
            next_runif=answer.next_runif,
            versions=session.versions(self.needs),
        )


def r_function_input(problem: Problem) -> Any:
    if isinstance(problem, VectorProblem):
        return WithAttributes(problem.numbers[:, 0], {"names": problem.ids})
    return r_input(problem)
