"""The files that a user's R script sources, on which its recorded answers depend too."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from omiparity.adapters.r import session as r_session

_OUR_SCRIPTS = Path(r_session.__file__).resolve().parent


@dataclass(frozen=True)
class SourceWatch:
    """Gathers what `script` sources, however deeply, as paths from its folder."""

    session: Callable[[], r_session.Session]
    script: Path
    names: set[str] = field(default_factory=set)

    def start(self) -> None:
        """A used R lists other scripts' files too, and may hold functions from an older text."""
        self.session().close()

    def look(self) -> None:
        """Call after each case, since R forgets its list when it crashes."""
        used = set(map(Path, self.session().used_files()))
        libraries = {path.parents[1] for path in used if path.name == "DESCRIPTION"}
        script = self.script.resolve()
        for path in used - {script}:
            if {_OUR_SCRIPTS, *libraries}.isdisjoint(path.parents):
                self.names.add(Path(os.path.relpath(path, script.parent)).as_posix())

    def digests(self, names: Iterable[str]) -> dict[str, str | None]:
        """Each file's hash, whichever line ends git gave it, or None if it is absent."""
        paths = {name: self.script.resolve().parent / name for name in sorted(names)}
        return {
            name: sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
            if path.is_file()
            else None
            for name, path in paths.items()
        }
