"""The address of conda-forge, as the user's settings for conda and mamba have it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from omiparity.core.errors import InputError

CHANNEL = "conda-forge"
# From the weakest to the strongest, as in conda's documentation.
_FOLDERS = (
    "/etc/conda",
    "/var/lib/conda",
    "$CONDA_ROOT",
    "$XDG_CONFIG_HOME/conda",
    "~/.config/conda",
    "~/.conda",
)
_FILES = ("~/.condarc", "~/.mambarc", "$CONDA_PREFIX/.condarc", "$CONDARC", "$MAMBARC")


def conda_forge_channel() -> str:
    """The URL of the user's mirror, or else the channel's name."""
    channel = CHANNEL
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    settings: dict[str, Any] = {}
    for path in _settings_files():
        settings |= _read(path)
    listed = [one for one in settings.get("channels") or () if _is_mirror(str(one))]
    if mirrors := (settings.get("mirrored_channels") or {}).get(CHANNEL):
        channel = mirrors[0]
    elif custom := (settings.get("custom_channels") or {}).get(CHANNEL):
        channel = custom if _is_mirror(custom) else f"{custom.rstrip('/')}/{CHANNEL}"
    elif listed:
        channel = listed[0]
    elif alias := alias or settings.get("channel_alias"):
        channel = f"{alias.rstrip('/')}/{CHANNEL}"
    return os.path.expandvars(channel)


def _is_mirror(url: str) -> bool:
    return "://" in url and url.rstrip("/").endswith(f"/{CHANNEL}")


def _settings_files() -> Iterator[Path]:
    def expanded(name: str) -> Path:
        return Path(os.path.expanduser(os.path.expandvars(name)))  # noqa: PTH111 (it may have no home)

    for folder in map(expanded, _FOLDERS):
        yield from (folder / ".condarc", folder / "condarc")
        yield from sorted(folder.glob("condarc.d/*.y*ml"))
    yield from map(expanded, _FILES)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(path.read_bytes()) or {})
    except OSError:
        return {}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"conda's settings in {path} cannot be read: {error}") from None
