"""Settings objects. One definition yields Python keywords, command-line options and saved settings."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cellmotion.core.errors import InputError


def setting(default: Any, description: str, *, search: tuple[float, float] | None = None, **limits: Any) -> Any:
    """A field with its help text. `search` is the range that `tune` explores unless told otherwise."""
    extra: Any = {"search": search} if search else None
    return Field(default, description=description, json_schema_extra=extra, **limits)


def flag(name: str) -> str:
    """The command-line spelling of a setting."""
    return "--" + name.replace("_", "-")


class Settings(BaseModel):
    """Frozen, checked values. Bad ones raise `InputError`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,  # keeps --help quick
        arbitrary_types_allowed=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if not problem["loc"]:
                raise InputError(f"{cause}.") from None
            name = str(problem["loc"][0])
            raise InputError(f"{flag(name)} cannot be {values.get(name)!r}: {cause}.") from None

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Build from the entries of `options` that are this class's, and remove them from it."""
        values = {name: options.pop(name) for name in cls.model_fields if name in options}
        return cls(**{name: value for name, value in values.items() if value is not None})

    def replace(self, **changes: Any) -> Self:
        return type(self)(**(dict(self) | changes))


class Algorithm(Settings):
    """Settings with a name and a method."""

    name: ClassVar[str]


A = TypeVar("A", bound=Algorithm)


class Registry(Generic[A]):
    """The algorithms of one kind, by name."""

    def __init__(self, kind: str, *members: type[A]) -> None:
        self.kind = kind
        self._members = {member.name: member for member in members}

    def __iter__(self) -> Iterator[type[A]]:
        return iter(self._members.values())

    @property
    def names(self) -> list[str]:
        return list(self._members)

    @property
    def option_names(self) -> set[str]:
        return {name for member in self for name in member.model_fields}

    def __getitem__(self, name: str) -> type[A]:
        key = str(name).lower().replace("_", "-")
        if key not in self._members:
            raise InputError(f"There is no {self.kind} '{name}'. Choose from: {', '.join(self._members)}.")
        return self._members[key]

    def take(self, choice: str | A, options: dict[str, Any]) -> A:
        """The chosen algorithm, built from its entries of `options`, which are removed."""
        if isinstance(choice, str):
            return self[choice].take(options)
        return choice.replace(**{name: options.pop(name) for name in type(choice).model_fields if name in options})


def refuse_unknown(
    options: Mapping[str, Any], groups: Iterable[type[Settings]] = (), registries: Iterable[Registry[Any]] = ()
) -> None:
    """Complain about the first option that nothing took, saying whose it is or what may be meant."""
    known = {name for group in groups for name in group.model_fields}
    registries = list(registries)
    for name in (name for name, value in options.items() if value is not None):
        for registry in registries:
            if owners := [member.name for member in registry if name in member.model_fields]:
                raise InputError(
                    f"{flag(name)} is a setting of the {registry.kind} {' or '.join(owners)}. "
                    f"Choose that {registry.kind}, or leave the setting out."
                )
            known |= registry.option_names
        close = get_close_matches(name, known, 1)
        raise InputError(
            f"There is no setting '{name}'. " + (f"Did you mean '{close[0]}'?" if close else "See --help.")
        )
