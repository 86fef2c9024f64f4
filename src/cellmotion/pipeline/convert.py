"""From one program's file to another's."""

from typing import Any

from cellmotion.core.detections import Detections
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_rows
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.writing import FORMATS, write_rows
from cellmotion.pipeline.options import Accepted


class Target(Settings):
    to: str | None = setting(None, f"One of {', '.join(FORMATS)}. Default: by the ending of OUT; ctc if it has none.")


CONVERT = Accepted("convert", (Target, TableOptions))


def convert(source: Any, out: PathLike, *, settings: PathLike | None = None, **options: Any) -> Tracks | Detections:
    """Read tracks, or points, in any supported format and write them in another. Takes the options of `read_tracks`."""
    options = CONVERT.gather(options, settings)
    options.pop("workers", None)
    target, reading = Target.take(options), TableOptions.take(options)
    CONVERT.finish(options)
    protect_inputs([out], [source, settings])
    rows = as_rows(source, reading)
    write_rows(rows, out, target.to)
    return rows
