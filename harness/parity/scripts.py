"""Stand-alone R and Python scripts that run each side on one case."""

import ast
import inspect
import json
import sys
from collections.abc import Callable, Mapping
from functools import partial
from keyword import iskeyword
from pathlib import Path
from textwrap import fill
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from omiparity.adapters.method import Method
from omiparity.adapters.r.reference import RMethod, r_input
from omiparity.adapters.r.values import encode
from omiparity.adapters.r.worker import Wire
from omiparity.adapters.users.in_python import Located, PythonFunction, is_installed, port_input
from omiparity.adapters.users.in_r import RFunction, r_function_input
from omiparity.parity.cases import Case
from omiparity.parity.recordings import r_code

PYTHON_START = "import numpy as np"


def script_for(method: Method, case: Case) -> str:
    """A script in the method's own language."""
    if isinstance(method, RMethod | RFunction):
        return _r_script(method, case)
    return _python_script(method, case)


def _r_script(method: RMethod | RFunction, case: Case) -> str:
    problem, params = case.problem, method.resolve(case.params)
    if problem.y is not None and (isinstance(method, RFunction) or method.spec.supervised):
        params["y"] = problem.y
    function, x, shown = "fit", r_input(problem), 'result[names(result) != "model"]'
    if isinstance(method, RFunction):
        function, x, shown = method.function, r_function_input(problem), "unclass(result)"
        params = method.r_arguments(params)
    arguments = "".join(
        f", {_r_text(name)} = {_r_value(encode(value))}" for name, value in params.items()
    )
    lines = [text.strip() for text in r_code(method).values()]
    lines.append(f"x <- {_r_value(encode(x))}")
    lines += [f"set.seed({case.seeds[0]})"] if method.spec.random else []
    lines += [f"result <- {function}(x{arguments})", f"print({shown}, digits = 15)"]
    return "\n".join(lines) + "\n"


def _r_value(wire: Wire) -> str:
    kind, payload, attributes = wire
    if kind == "NULL":
        return "NULL"
    if kind == "list":
        value = f"list({', '.join(map(_r_value, payload))})"
    else:
        items = _r_items(kind, payload)
        value = items[0] if len(items) == 1 else f"c({', '.join(items)})" if items else f"{kind}(0)"
        if kind != "character":
            value = fill(value, 90, subsequent_indent="  ", break_on_hyphens=False)
    marks = "".join(f", {name} = {_r_value(item)}" for name, item in attributes.items())
    return f"structure({value}{marks})" if marks else value


def _r_items(kind: str, payload: Any) -> list[str]:
    if kind == "character":
        return ["NA_character_" if text is None else _r_text(text) for text in payload]
    if kind == "double":
        return list(map(_r_double, np.frombuffer(payload).tolist()))
    whole = np.frombuffer(payload, np.int32).tolist()
    if kind == "logical":
        return [{0: "FALSE", 1: "TRUE"}.get(number, "NA") for number in whole]
    return ["NA_integer_" if number == -(2**31) else f"{number}L" for number in whole]


def _r_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # R reads the same escapes


def _r_double(number: float) -> str:
    """Hexadecimal unless it is short: R may read a long decimal one bit off."""
    if not np.isfinite(number):
        return {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}[str(number)]
    short = abs(number) < 1e9 and round(number, 3) == number
    return repr(number).removesuffix(".0") if short else number.hex()


def _python_script(method: Method, case: Case) -> str:
    problem = case.problem
    params = {**case.params} if problem.y is None else {"y": problem.y, **case.params}
    params |= {"seed": case.seeds[0]} if method.spec.random else {}
    arguments = "".join(
        f", {name}={_python_value(value)}"
        if name.isidentifier() and not iskeyword(name)
        else f", **{_python_value({name: value})}"
        for name, value in params.items()
    )
    lines = [PYTHON_START, "from numpy import inf, nan"]
    lines += ["import pandas as pd"] if "pd." in arguments else []
    x = _python_value(port_input(problem))
    if isinstance(method, PythonFunction):
        lines += _definition(method)
        call = f"port(x{arguments})"
    else:
        lines.append("import omiparity as op")
        x = x if isinstance(problem.x, np.ndarray) else f"op.{type(problem.x).__name__}({x})"
        call = f"op.fit({method.name!r}, x{arguments}).fields()"
    lines += [f"x = {x}", "np.set_printoptions(precision=15)", f"print({call})"]
    return "\n".join(dict.fromkeys(lines)) + "\n"


def _python_value(value: Any) -> str:
    if isinstance(value, pd.Categorical):
        return f"pd.Categorical({value.tolist()!r}, {value.categories.tolist()!r})"
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return f"np.array({np.asarray(value).tolist()!r})".replace("], [", "],\n    [")
    if isinstance(value, Mapping):
        pairs = (f"{name!r}: {_python_value(item)}" for name, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    return repr(value.item() if isinstance(value, np.generic) else value)


def _definition(method: PythonFunction) -> list[str]:
    """Lines that bind ``port``."""
    target = method.target
    if not isinstance(target, Located):
        lines: dict[str, str] = {}
        _bind("port", target, lines)
        return list(lines.values())
    found = f"importlib.import_module({target.module!r}).{target.function}"
    if target.is_file:
        first, dot, rest = target.function.partition(".")
        found = f"runpy.run_path({str(target.folder / target.module)!r})[{first!r}]{dot}{rest}"
    return [
        f"import {'runpy' if target.is_file else 'importlib'}, sys",
        f"sys.path.append({str(target.folder)!r})",
        f"port = {found}",
    ]


def _bind(name: str, value: Any, lines: dict[str, str]) -> None:
    """Add an import, or else the source of `value` after that of everything it uses."""
    if name in lines:
        return
    lines[name] = ""
    line = f"{name} = ...  # fill this in: its source is not available"
    if isinstance(value, ModuleType):
        line = f"import {value.__name__}" + (f" as {name}" if name != value.__name__ else "")
    elif isinstance(value, partial):
        _bind(f"{name}_function", value.func, lines)
        given = "".join(f"{_python_value(item)}, " for item in value.args)
        given += f"**{_python_value(value.keywords)}"
        line = f"import functools\n{name} = functools.partial({name}_function, {given})"
    elif callable(value):
        line = _import_of(name, value) or _source_of(name, value, lines) or line
    elif isinstance(value, np.ndarray | int | float | str | tuple | list | dict | None):
        line = f"{name} = {_python_value(value)}"
    del lines[name]
    lines[name] = line


def _import_of(name: str, function: Callable[..., Any]) -> str:
    module, own = getattr(function, "__module__", ""), getattr(function, "__name__", "")
    if module == "__main__" or getattr(sys.modules.get(module), own, None) is not function:
        return ""
    line = f"from {module} import {own}" + (f" as {name}" if name != own else "")
    file = getattr(sys.modules[module], "__file__", None)
    if file is None or is_installed(file) or module.startswith("omiparity"):
        return line
    depth = module.count(".") + file.endswith("__init__.py")
    return f"import sys\nsys.path.append({str(Path(file).parents[depth])!r})\n{line}"


def _source_of(name: str, function: Callable[..., Any], lines: dict[str, str]) -> str:
    if not isinstance(function, FunctionType):
        return ""
    code = function.__code__
    try:
        tree = ast.parse("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError):
        return ""
    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and node.lineno == code.co_firstlineno
    ]
    if len(nodes) != 1:
        return ""
    scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
    for node in ast.walk(nodes[0]):
        if isinstance(node, ast.Name) and node.id in scope and node.id not in code.co_varnames:
            _bind(node.id, scope[node.id], lines)
    source = ast.unparse(nodes[0])
    if isinstance(nodes[0], ast.Lambda):
        return f"{name} = {source}"
    return source if name == code.co_name else f"{source}\n{name} = {code.co_name}"
