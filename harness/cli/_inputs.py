"""Reads the files that a command names."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from omiparity.cli._output import say
from omiparity.core.errors import unknown_name

if TYPE_CHECKING:
    from omiparity.core.dataset import Dataset


def read_dataset(table: Mapping[str, Any]) -> "Dataset":
    """Build what a study's ``[[datasets]]`` table would, and say how its files were read."""
    from omiparity.datasets import DatasetSpec, build

    dataset = build(DatasetSpec.of(table))
    for note in dataset.notes:
        say(note)
    return dataset


def by_file(read: Mapping[str, Any], roles: Collection[str]) -> dict[str, dict[str, Any]]:
    """The settings of ``--read ROLE.NAME=VALUE`` for each role. A bare NAME has the role ""."""
    settings: dict[str, dict[str, Any]] = {role: {} for role in roles}
    for key, value in read.items():
        role, _, name = key.rpartition(".")
        if role not in roles:
            raise unknown_name("file in --read:", role or key, filter(None, roles))
        settings[role][name] = value
    return settings
