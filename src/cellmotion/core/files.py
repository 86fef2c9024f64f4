"""Files are written whole or not at all, and an input is never overwritten."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TypeGuard

from cellmotion.core.errors import InputError

type PathLike = str | os.PathLike[str]
_PARTIAL_PREFIX = ".partial-"

MARKS_OF_RESULTS = "run.json", ".unfinished.json"
"""The files by which a results folder is known: when it is complete, and while it is being written."""


def is_path(source: object) -> TypeGuard[PathLike]:
    """Whether an input is named, and not given in memory."""
    return isinstance(source, str | os.PathLike)


def are_paths(source: object) -> bool:
    """Whether it is a path, or lists of nothing else."""
    return is_path(source) or (isinstance(source, list | tuple) and bool(source) and all(map(are_paths, source)))


def absolute(source: Any) -> Any:
    """Paths as text that holds from any current folder. Anything else stays as it is."""
    if is_path(source):
        return str(Path(source).expanduser().absolute())
    return [absolute(item) for item in source] if are_paths(source) else source


def name_of(source: object, otherwise: str = "") -> str:
    """The file name of an input, if it has one."""
    return Path(source).name if is_path(source) else otherwise


def existing(path: PathLike) -> Path:
    """`path`, or a message if nothing is there."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the spelling and the current folder.")
    return path


def paths_among(values: Iterable[object]) -> list[Path]:
    """Those that name something that exists."""
    return [path for value in values if is_path(value) and (path := Path(value).expanduser()).exists()]


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """A scratch path that takes the place of `path` when the block succeeds. It may be made a folder."""
    path = Path(path).expanduser()
    partial = path.with_name(f"{_PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        if partial.is_dir() and path.is_dir():
            # A folder cannot be replaced in one step: move the old one aside first.
            old = path.rename(partial.with_name(partial.name + ".old"))
            partial.rename(path)
            shutil.rmtree(old)
        else:
            partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place, or make room there."
        ) from error
    finally:
        if partial.parent.is_dir():
            shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)


def move_aside(path: Path, label: str) -> Path:
    """Rename a file to NAME.label, with a number if that is taken."""
    names = (path.with_stem(f"{path.stem}.{label}{number or ''}") for number in count())
    return path.rename(next(one for one in names if not one.exists()))


def partial_of(path: Path) -> str | None:
    """The name that a scratch file of `written_whole` was to get."""
    return path.name.split("-", 2)[-1] if path.name.startswith(_PARTIAL_PREFIX) else None


def write_bytes(path: PathLike, content: bytes) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode())


def to_json(value: Any, indent: int | None = 2) -> str:
    """Strict JSON: NumPy values become plain ones, and NaN or infinity becomes null."""
    from pydantic_core import to_json as encode

    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else str(item)

    return encode(value, indent=indent, inf_nan_mode="null", fallback=plain).decode()


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, to_json(value) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Restore it or write it again.") from error


def protect_inputs(outputs: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse an output that is an input, or a folder that would be replaced with an input inside it."""
    in_the_way = paths_among(outputs)
    sources = [source.resolve() for source in paths_among(inputs)] if in_the_way else []  # a movie may be many files
    for output in in_the_way:
        resolved = output.resolve()
        if any(output.samefile(s) or resolved in s.parents for s in sources):
            raise InputError(f"Writing {output} would overwrite an input. Choose another `out`.")


def file_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Distinct names that any file system accepts.

    >>> file_names(["a/b.tif", "A b.nd2", "Zoë"])
    ['a_b', 'A_b_2', 'Zoë']
    """
    used, chosen = {name.lower() for name in taken}, []
    for name in names:
        stem = re.sub(r"(?i)(\.ome)?\.(tiff?|png|jpe?g|nd2|czi|lif|zarr)\b", "", name)
        stem = re.sub(r"[^\w.-]+", "_", stem).strip("._")[:100] or "movie"
        unique = next(n for k in count() if (n := f"{stem}_{k + 1}" if k else stem).lower() not in used)
        used.add(unique.lower())
        chosen.append(unique)
    return chosen
