"""Settings that name files. After checking, a file is a `Path`, and so can never be mistaken for a name."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

from cellmotion.core.files import are_paths, is_path
from cellmotion.core.settings import Accepts, annotation_parts


def _as_paths(value: Any) -> Any:
    if is_path(value):
        return Path(value).expanduser()
    return [_as_paths(item) for item in value] if are_paths(value) else value


READ, WRITTEN = object(), object()
"""Mark a setting whose file is an input, and one whose file is an output. A plain `Path` counts as an input."""

FileOrObject = Annotated[Any, BeforeValidator(_as_paths), READ]
"""A file to read, or what it would hold."""
MovieInput = Annotated[FileOrObject, Accepts("MovieLike")]
TableInput = Annotated[FileOrObject, Accepts("TableLike")]
ModelInput = Annotated[FileOrObject, Accepts("PathLike | Model")]
OutputPath = Annotated[Path, BeforeValidator(_as_paths), WRITTEN, Accepts("PathLike")]


def is_input(field: FieldInfo) -> bool:
    parts = annotation_parts(field)
    return any(part is READ or part is Path for part in parts) and not any(part is WRITTEN for part in parts)


def is_a_name(field: FieldInfo, value: object) -> bool:
    """Whether the value is one of the words that the field takes in place of a file."""
    words = (word for part in annotation_parts(field) if get_origin(part) is Literal for word in get_args(part))
    return isinstance(value, str) and value in words
