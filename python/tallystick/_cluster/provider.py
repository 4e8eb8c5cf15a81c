"""What `tallystick cluster` needs from a place where clusters run."""

import abc
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self


class ClusterError(Exception):
    """The message says what to do."""


@dataclass
class Wish:
    """What `up` was asked for. It lies in the cluster's folder until `down`."""

    name: str
    provider: str
    cores: int
    spot: bool
    region: str
    wheel: str
    ssh_from: str
    started: float

    @staticmethod
    def folder_of(name: str) -> Path:
        state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        return Path(state, "tallystick", name)

    @classmethod
    def load(cls, name: str) -> Self:
        try:
            return cls(**json.loads((cls.folder_of(name) / "cluster.json").read_text()))
        except FileNotFoundError:
            raise ClusterError(f"The cluster {name} is not up.") from None

    def save(self) -> None:
        folder = self.folder_of(self.name)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            with open(folder / "cluster.json", "x") as file:
                json.dump(asdict(self), file)
        except FileExistsError:
            raise ClusterError(
                f"The cluster {self.name} is up already. Take it down, or give another --name."
            ) from None


class Provider(abc.ABC):
    def __init__(self, wish: Wish) -> None:
        self.wish, self.folder = wish, Wish.folder_of(wish.name)

    def check(self) -> None:  # noqa: B027
        """Raises if `up` could not even begin."""

    @abc.abstractmethod
    def description(self) -> str: ...

    @abc.abstractmethod
    def dollars_an_hour(self) -> float: ...

    @abc.abstractmethod
    def up(self) -> None: ...

    @abc.abstractmethod
    def command(self, program: str, flags: list[str]) -> list[str]:
        """What runs `tallystick local` with these flags on the cluster."""

    @abc.abstractmethod
    def down(self) -> None:
        """Also after an `up` that got only part of the way. It can be repeated."""
