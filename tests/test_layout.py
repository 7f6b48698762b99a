import ast
from importlib import import_module
from pathlib import Path

import pytest


@pytest.mark.parametrize("part", ["core", "datasets", "adapters", "reports"])
def test_a_part_imports_only_itself_and_core(part):
    folder = Path(import_module(f"omiparity.{part}").__path__[0])
    imported = set()
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imported |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
    ours = {".".join(name.split(".")[:2]) for name in imported if name.startswith("omiparity")}
    assert ours
    assert ours <= {f"omiparity.{part}", "omiparity.core"}
