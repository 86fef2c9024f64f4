"""edits.jsonl: every edit of a results folder, a line each, on disk before it shows."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import move_aside
from cellmotion.core.notices import notify
from cellmotion.linking.editing.edits import Edit
from cellmotion.pipeline.record import fingerprint

JOURNAL = "edits.jsonl"
FORMAT, FORMAT_VERSION = "cellmotion edits", 1
MOST_BYTES = 2**28
UNDO, REDO = "undo", "redo"
_BEGINNING = json.dumps({"format": FORMAT})[:-1].encode()


@dataclass
class Journal:
    """Lines are only ever added. The first says which movie they belong to."""

    path: Path
    key: dict[str, Any]
    edits: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)
    """The one to redo first comes last."""
    size: int = 0
    """The bytes of its whole lines."""

    @staticmethod
    def key_of(source: Any, settings: Mapping[str, Any], known: Mapping[Path, dict[str, Any]] = {}) -> dict[str, Any]:
        """What must be the same for a frame's number to mean the same picture."""
        first = None if source is None else Path(source if isinstance(source, str) else source[0])
        content = (known.get(first) or fingerprint(first))["sha256_of_samples"] if first and first.is_file() else None
        return {"movie": first and first.name, "content": content} | {
            name: settings.get(name) for name in ("position", "frames")
        }

    @classmethod
    def in_folder(cls, folder: Path, key: dict[str, Any]) -> Journal:
        """That of another movie or other frames is set aside, and comes back with those."""
        if (path := folder / JOURNAL).is_file():
            if journal := cls._read(path, key):
                return journal
            aside = cls(path, key).set_aside("earlier")
            notify(f"The edits in {folder} are of another movie, or of other frames. They were kept as {aside}.")
        for earlier in sorted(
            folder.glob(f"{path.stem}.earlier*{path.suffix}"), key=lambda one: -one.stat().st_mtime_ns
        ):
            with suppress(InputError):
                if journal := cls._read(earlier, key):
                    journal.path = earlier.rename(path)
                    return journal
        return cls(path, key)

    @classmethod
    def _read(cls, path: Path, key: dict[str, Any]) -> Journal | None:
        """None if it is another movie's."""
        journal = cls(path, key)
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over {MOST_BYTES >> 20} MB, and so is no journal of edits. Move it away.")
        content = path.read_bytes()
        for number, line in enumerate(lines := content.split(b"\n"), 1):
            try:
                entry = json.loads(line) if line.strip() else None
            except ValueError:
                is_ours = number > 1 or _BEGINNING.startswith(line[: len(_BEGINNING)])
                if number == len(lines) and is_ours:  # a kill cut it short, and so it never showed
                    break
                entry = {}
            try:
                if entry is not None and not journal._take(entry, is_first=not content[: journal.size].strip()):
                    return None
            except (KeyError, TypeError, ValueError, IndexError) as error:
                raise InputError(f"Line {number} of {path} is no edit. Mend or remove that line.") from error
            journal.size = min(journal.size + len(line) + 1, len(content))
        return journal

    def _take(self, entry: dict[str, Any], is_first: bool) -> bool:
        """False if the journal is another movie's."""
        if is_first:
            if entry["format"] != FORMAT or entry["format_version"] > FORMAT_VERSION:
                raise ValueError
            own, key = entry["of"], self.key
            is_named = None in (own["movie"], key["movie"]) or own["movie"] == key["movie"]
            is_renamed = key["content"] is not None and own["content"] == key["content"]
            return (is_named or is_renamed) and _with_same_numbers(own) == _with_same_numbers(key)
        if entry["edit"] in (UNDO, REDO):
            source, target = (self.edits, self.undone) if entry["edit"] == UNDO else (self.undone, self.edits)
            target.append(source.pop())
        else:
            self.edits.append(Edit(entry["edit"], tuple(map(tuple, entry["places"]))))
            self.undone.clear()
        return True

    def set_aside(self, label: str) -> str:
        """Starts it anew. Returns the name under which the old one is kept."""
        self.edits, self.undone, self.size = [], [], 0
        return move_aside(self.path, label).name

    def record(self, edit: Edit | str) -> None:
        """An edit, `UNDO` or `REDO`."""
        entry = {"edit": edit} if isinstance(edit, str) else {"edit": edit.kind, "places": edit.places}
        header = [{"format": FORMAT, "format_version": FORMAT_VERSION, "of": self.key}] * (not self.size)
        try:
            with self.path.open("a+b") as file:
                file.seek(max(self.size - 1, 0))
                last, beyond = file.read(bool(self.size)), file.read()
                if b"\n" in beyond or (self.size and not last):
                    raise InputError(
                        f"Another program has edited {self.path.parent}. Open it again, to see those edits."
                    )
                file.truncate(self.size)
                file.write(
                    b"\n" * (last not in b"\n") + "".join(json.dumps(one) + "\n" for one in [*header, entry]).encode()
                )
                file.flush()
                os.fsync(file.fileno())
                self.size = os.fstat(file.fileno()).st_size
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. The edit was not made. Make room there."
            ) from error
        self._take(entry, is_first=False)


def _with_same_numbers(key: Mapping[str, Any]) -> tuple[Any, Any]:
    """A range of frames keeps their numbers. Only one with a step counts them anew."""
    frames = str(key["frames"] or "")
    return str(key["position"] or 0), frames if frames.count(":") == 2 else None
