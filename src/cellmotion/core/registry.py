"""The algorithms of one kind, by name: ours, those that installed packages declare, and those registered by hand."""

import hashlib
import inspect
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from cellmotion.core.errors import InputError
from cellmotion.core.settings import Algorithm


class Registry[A: Algorithm]:
    """A package adds to it with an entry point in the group `entry_points`, which is read on first use."""

    def __init__(self, kind: str, base: type[A], entry_points: str, *built_in: type[A]) -> None:
        self.kind, self.base, self.entry_points, self.built_in = kind, base, entry_points, built_in
        self._added: dict[str, type[A]] = {}
        self._broken: dict[str, str] | None = None
        self._loading = threading.RLock()

    def register[C: type](self, member: C) -> C:
        """Make a class known under its `name`, for this process. Use it as a decorator."""
        if not (isinstance(member, type) and issubclass(member, self.base) and hasattr(member, "name")):
            raise InputError(f"A {self.kind} is a subclass of {self.base.__name__} with a name, such as 'mine'.")
        if any(_key(member.name) == own.name for own in self.built_in):
            raise InputError(f"There is a built-in {self.kind} '{member.name}'. Give yours another name.")
        self._added[_key(member.name)] = member
        return cast(C, member)

    def broken(self) -> dict[str, str]:
        """The reason for each plug-in that cannot be loaded. Such a one is in nobody else's way."""
        from importlib.metadata import entry_points

        with self._loading:
            if self._broken is None:
                self._broken = {}
                for entry in sorted(entry_points(group=self.entry_points), key=lambda entry: entry.name):
                    try:
                        self.register(entry.load())
                    except Exception as error:
                        self._broken[_key(entry.name)] = (
                            f"The {self.kind} '{entry.name}' cannot be loaded from {entry.value}: "
                            f"{str(error).rstrip('.')}. Mend or uninstall its package."
                        )
            return self._broken

    def __iter__(self) -> Iterator[type[A]]:
        return iter([*self.built_in, *self.plug_ins])

    @property
    def plug_ins(self) -> list[type[A]]:
        self.broken()
        return list(self._added.values())

    @property
    def names(self) -> list[str]:
        return [member.name for member in self]

    def __getitem__(self, name: str) -> type[A]:
        for members in self.built_in, self:  # plug-ins are loaded only if it is none of ours
            for member in members:
                if _key(member.name) == _key(name):
                    return member
        raise InputError(
            self.broken().get(_key(name))
            or f"There is no {self.kind} '{name}'. Choose from: {', '.join(self.names)}. "
            "If it is a plug-in, install or register it."
        )


def _key(name: object) -> str:
    return str(name).lower().replace("_", "-")


def code_version(algorithm: Algorithm) -> str | None:
    """Changes when the file that defines a plug-in does. Empty for our own, and None if there is no such file."""
    if type(algorithm).__module__.startswith("cellmotion."):
        return ""
    try:
        return hashlib.sha256(Path(inspect.getfile(type(algorithm))).read_bytes()).hexdigest()
    except OSError, TypeError:
        return None
