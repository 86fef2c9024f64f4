"""Settings objects. One definition yields Python keywords, their types and docs, options, and saved settings."""

import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from cellmotion.core.errors import InputError

_DOC_WIDTH = 100
_LONGEST_SHOWN_VALUE = 60


def setting(default: Any, description: str, *, search: tuple[float, float] | None = None, **limits: Any) -> Any:
    """A field with its help text, for a subclass of `Settings`.

    Parameters
    ----------
    default : object
        The value when none is given. None usually stands for "estimated".
    description : str
        One or two sentences, shown by `help` and on the command line.
    search : (float, float), optional
        The range that `tune` explores unless told otherwise.
    **limits
        Bounds, as pydantic names them: `gt`, `ge`, `lt` and `le`.
    """
    extra: Any = {"search": search} if search else None
    return Field(default, description=description, json_schema_extra=extra, **limits)


def group(kind: type[Settings]) -> Any:
    """A field that holds nested settings."""
    return Field(default_factory=kind)


@dataclass(frozen=True)
class Accepts:
    """Annotates a type that parses its input, with the types that a caller may write."""

    types: str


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
            if problem["type"] == "extra_forbidden":
                known = ", ".join(type(self).model_fields) or "none"
                raise InputError(f"{type(self).__name__} has no setting `{name}`. It has: {known}.") from None
            if problem["type"] == "missing":
                raise InputError(f"{type(self).__name__} needs `{name}`. Give it.") from None
            shown = textwrap.shorten(repr(values.get(name)), _LONGEST_SHOWN_VALUE)
            raise InputError(f"`{name}` cannot be {shown}: {cause}.") from None

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        entries = [
            parameter_doc(name, accepted_types(field), described(field))
            for name, field in cls.model_fields.items()
            if field.description
        ]
        if entries:
            summary = inspect.cleandoc(cls.__doc__ or f"The settings of {cls.__name__}.")
            cls.__doc__ = "\n".join([summary, "", "Parameters", "----------", *entries])

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        return ((name, value) for name, value in self if name in self.model_fields_set and value is not None)

    def replace(self, **changes: Any) -> Self:
        """A copy with some values changed, and checked again."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)


class Algorithm(Settings):
    """Settings with a name and a method."""

    name: ClassVar[str]


def annotation_parts(field: FieldInfo) -> list[Any]:
    """Every type and every marker that a field's annotation mentions, the outermost first."""

    def within(annotation: Any) -> list[Any]:
        arguments = get_args(annotation)
        if get_origin(annotation) is Annotated:
            return [*arguments[:0:-1], *within(arguments[0])]
        return [annotation, *(part for argument in arguments for part in within(argument))]

    return [*reversed(field.metadata), *within(field.annotation)]


def accepted_types(field: FieldInfo) -> list[str]:
    """The types that a caller may give for a field, as source text, without None."""
    if stated := next((part for part in annotation_parts(field) if isinstance(part, Accepts)), None):
        return stated.types.split(" | ")

    def written(annotation: Any) -> list[str]:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Literal:
            return ["Literal[" + ", ".join(f'"{value}"' for value in arguments) + "]"]
        if type(None) in arguments or getattr(origin, "__name__", "").startswith("Union"):
            return [text for argument in arguments if argument is not type(None) for text in written(argument)]
        return written(arguments[0]) if origin is Annotated else [getattr(annotation, "__name__", "Any")]

    return written(field.annotation)


def described(field: FieldInfo) -> str:
    """The help text, with the default if that says anything."""
    default = field.default
    if default is None or default is False or field.is_required() or field.default_factory:
        return field.description or ""
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    return f"{field.description or ''} Default: {shown}.".lstrip()


def parameter_doc(name: str, types: list[str], text: str) -> str:
    """An entry of a NumPy-style Parameters section."""
    body = textwrap.fill(text, _DOC_WIDTH, initial_indent="    ", subsequent_indent="    ")
    return f"{name} : {' | '.join(types)}, optional\n{body}"
