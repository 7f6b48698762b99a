"""Reads R code without R: its statements, the packages it names, and what a function can reach."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

Statement = tuple[str, ...]  # its tokens; ";" ends each statement inside braces

_TOKEN = re.compile(
    r"""
      \#[^\n]*
    | [rR](?P<quote>["'])(?P<dashes>-*)
      (?: \(.*?\)(?P=dashes)(?P=quote) | \[.*?\](?P=dashes)(?P=quote)
        | \{.*?\}(?P=dashes)(?P=quote) )
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | `(?:\\.|[^`\\])*`
    | 0[xX][0-9a-fA-F.]+(?:[pP][-+]?\d+)?[Li]?
    | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[Li]?
    | (?:[\w.]|[^\x00-\x7f\s])+
    | %[^%\n]*%
    | <<- | ->> | ::: | <- | -> | :: | := | <= | >= | == | != | && | \|\| | \|> | => | \*\* | \[\[
    | \n | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_OPERAND = re.compile(r"""[\w."'`)\]}]|[^\x00-\x7f]""")
_STRING = re.compile(r"""[rR]?["']""")
_WORD = re.compile(r"%[^%\s]*%|[\w.]+")
_PACKAGE = re.compile(r"[A-Za-z][A-Za-z0-9.]*")
_FUNCTION = ("function", "\\")
_HEADERS = ("if", "for", "while", *_FUNCTION)
_ASSIGNMENTS = ("<-", "=", "<<-")
_QUIETLY = ("suppressMessages", "suppressWarnings", "suppressPackageStartupMessages")
_GROUP_GENERICS = ("Ops", "Math", "Summary", "Complex", "matrixOps", "chooseOpsMethod")
# These find an object by a name that may be computed.
_LOOKUPS = {"get", "get0", "mget", "dynGet", "exists", "match.fun", "do.call", "call", "ls"}
_LOOKUPS |= {"as.name", "as.symbol", "parse", "str2lang", "str2expression", "getFunction"}
_LOOKUPS |= {"as.formula", "reformulate", "sys.source"}


@lru_cache(maxsize=64)
def statements(code: str) -> tuple[Statement, ...]:
    """The top-level statements, without comments and layout. Bad syntax is left for R to report."""
    found: list[list[str]] = [[]]
    brackets: list[str] = []  # "if" and its kin stand for the bracket that follows them
    complete = False
    for match in _TOKEN.finditer(code.removeprefix("\ufeff").replace("\r\n", "\n")):
        token, current = match[0], found[-1]
        if token.startswith("#"):
            continue
        if token in ("\n", ";"):
            if complete and not brackets:
                found.append([])
                complete = False
            elif complete and (brackets[-1] == "{" or token == ";"):
                current.append(";")
                complete = False
            continue
        if token in ("}", "else") and current[-1:] == [";"]:
            current.pop()
        complete = bool(_OPERAND.match(token)) and token not in (*_HEADERS, "else", "repeat")
        if token == "(" and current and current[-1] in _HEADERS:
            brackets.append(current[-1])
        elif token in ("(", "{", "[", "[["):
            brackets.extend(token)
        elif token in (")", "}", "]") and brackets:
            complete = brackets.pop() not in _HEADERS
        current.append(token)
    return tuple(tuple(tokens) for tokens in found if tokens)


@lru_cache(maxsize=64)
def reachable_code(script_text: str, function: str, mentioned: tuple[str, ...] = ()) -> str:
    """The statements of a script on which `function` can depend, one to a line.

    These are all that are no plain function definition, and the definitions that they or
    `function` can reach by name. Code that computes a name reaches every definition. Comments and
    layout are left out, and the result is still R code with the same meaning.

    Parameters
    ----------
    mentioned : tuple of str
        Text in the call's arguments, which may name other functions of the script.
    """
    script = statements(script_text)
    defined = [_defined_name(statement) for statement in script]
    names = {function, *(word for text in mentioned for word in _WORD.findall(text))}
    reached: set[int] = set()
    while added := [
        index
        for index, name in enumerate(defined)
        if index not in reached and (name is None or _is_reached(name, names))
    ]:
        reached.update(added)
        names.update(name for index in added for name in _names_in(script[index]))
    kept = [script[index] for index in sorted(reached)]
    return "".join(" ".join(one) + "\n" for one in (script if _computes_names(kept) else kept))


@lru_cache(maxsize=64)
def named_packages(code: str) -> tuple[str, ...]:
    """The packages in ``library()``, ``require()`` and ``package::name``.

    ``if (require(name))`` does not count, since such code runs without the package too.
    """
    found = []
    for tokens in statements(code):
        for index, token in enumerate(tokens):
            if token in ("::", ":::") and index > 0:
                found.append(_unquoted(tokens[index - 1]))
            elif token in ("library", "require") and tokens[max(index - 2, 0) : index] != (
                "if",
                "(",
            ):
                found.append(_attached_package(_arguments(tokens, index)))
    return tuple(dict.fromkeys(filter(_PACKAGE.fullmatch, found)))


def leading_libraries(code: str) -> tuple[str, ...]:
    """The packages that `code` attaches by a plain ``library(name)`` before it runs anything."""
    found = []
    for tokens in statements(code):
        while tokens[0] in _QUIETLY and len(tokens) > 3:
            tokens = tokens[2:-1]
        if len(tokens) == 4 and tokens[:2] == ("library", "("):
            found.append(_unquoted(tokens[2]))
        elif _defined_name(tokens) is None:
            break
    return tuple(found)


def first_parameter(script_text: str, function: str) -> str | None:
    """The first parameter of a function that the script defines plainly, as ``f <- function``."""
    definitions = [one for one in statements(script_text) if _defined_name(one) == function]
    return "".join(definitions[-1][4:5]) if definitions else None


def unmentioned(names: Iterable[str], codes: Iterable[str]) -> tuple[str, ...]:
    """Those of the variables `names` that none of `codes` can read."""
    script = [statement for code in codes for statement in statements(code)]
    read: set[str] = set()
    for tokens in script:
        for before, token, after in zip(("", *tokens), tokens, (*tokens[1:], ""), strict=False):
            if before not in ("$", "@") and after != "=":
                read.update(_names_in((token,)))
    if _computes_names(script) or read & {"environment", "parent.frame", "sys.frame", "source"}:
        return ()
    return tuple(name for name in names if name not in read)


def _unquoted(token: str) -> str:
    return token[1:-1] if token[0] in "\"'`" else token


def _defined_name(tokens: Statement) -> str | None:
    if len(tokens) > 2 and tokens[1] in _ASSIGNMENTS and tokens[2] in _FUNCTION:
        return _unquoted(tokens[0])
    return None


def _names_in(tokens: Statement) -> Iterator[str]:
    for token in tokens:
        yield _unquoted(token)
        if _STRING.match(token):
            yield from _WORD.findall(token)


def _is_reached(name: str, names: set[str]) -> bool:
    """Whether `name` is among `names`, or is a replacement function or S3 method that is."""
    if not _WORD.match(name):  # an operator, or a method of one
        return True
    name = name.replace("<-", "")
    splits = [(name[: dot.start()], name[dot.end() :]) for dot in re.finditer(r"\.", name)]
    return name in names or any(
        generic in names or generic in _GROUP_GENERICS or r_class in names
        for generic, r_class in splits
    )


@dataclass(frozen=True)
class _Argument:
    name: str
    tokens: Statement


def _arguments(tokens: Statement, index: int) -> list[_Argument]:
    """The arguments of the call of the name at `index`. Empty if it is not called there."""
    if tokens[index + 1 : index + 2] != ("(",) or tokens[index - 1 : index] in (("$",), ("@",)):
        return []
    parts: list[list[str]] = [[]]
    depth = 0
    for position in range(index + 2, len(tokens)):
        token = tokens[position]
        if token in ("(", "{", "[", "[["):
            depth += len(token)
        elif token in (")", "}", "]"):
            depth -= 1
        if depth < 0:
            break
        if token == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return [
        _Argument(part[0], tuple(part[2:])) if part[1:2] == ["="] else _Argument("", tuple(part))
        for part in parts
    ]


def _attached_package(arguments: list[_Argument]) -> str:
    given = [argument.tokens for argument in arguments if argument.name in ("", "package")]
    if not given or len(given[0]) != 1:
        return ""
    token = given[0][0]
    is_variable = any(
        argument.name == "character.only" and argument.tokens not in (("FALSE",), ("F",))
        for argument in arguments
    )
    return "" if is_variable and not _STRING.match(token) else _unquoted(token)


def _computes_names(script: list[Statement]) -> bool:
    """Whether the code may look up an object whose name it does not spell out."""
    variables = set()
    for tokens in script:
        for index, token in enumerate(tokens):
            if (
                token in (*_ASSIGNMENTS, "in")
                and _defined_name(tokens[index - 1 : index + 2]) is None
            ):
                variables.add(tokens[index - 1])
            elif token in _FUNCTION:
                for argument in _arguments(tokens, index):
                    variables.update([argument.name] if argument.name else argument.tokens)
    for tokens in script:
        for index, token in enumerate(tokens):
            if token == "source":
                if any(argument.name == "local" for argument in _arguments(tokens, index)):
                    return True
            elif token in _LOOKUPS and _is_computed(tokens, index, variables):
                return True
    return False


def _is_computed(tokens: Statement, index: int, variables: set[str]) -> bool:
    arguments = _arguments(tokens, index)
    if not arguments:  # as in lapply(names, get)
        is_passed = tokens[index + 1 : index + 2] in ((",",), (")",))
        return is_passed and tokens[index - 1] in (",", "(", "=") and tokens[index] not in variables
    first = arguments[0].tokens
    if tokens[index] in ("ls", "sys.source") or not first:
        return True
    if len(first) == 1 and _STRING.match(first[0]):
        return False
    if tokens[index] in ("do.call", "match.fun"):  # these also take the function itself
        is_name = len(first) == 1 and first[0] not in variables
        return not (is_name or first[0] in _FUNCTION or first[1:2] == ("::",))
    return True
