"""How to read a file of points or tracks."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from cellmotion.core.calibration import CalibrationSettings
from cellmotion.core.parsing import named_values
from cellmotion.core.paths import MovieInput
from cellmotion.core.settings import Accepts, setting
from cellmotion.io.tables.dialects import ROLES


def _role_map(value: Any) -> Any:
    value = named_values(value)
    if isinstance(value, dict) and (unknown := set(value) - set(ROLES)):
        raise ValueError(f"'{min(unknown)}' is no role; use track, id, frame, time, z, y, x, parent or movie")
    return value


class TableSettings(CalibrationSettings):
    """How to read a file of points or tracks."""

    needs_positions: ClassVar[bool] = True
    columns: Annotated[dict[str, str], BeforeValidator(_role_map), Accepts("str | Mapping[str, str]")] | None = setting(
        None, "Which column is which, as track=Cell,frame=Slice,x=XM,y=YM. Without a header, use numbers from 1."
    )
    keep_units: bool = setting(False, "Apply `pixel_size` and `frame_interval` only to files that lack them.")
    third_axis: Literal["time", "depth"] | None = setting(None, "What an axis that the file does not name is.")


class OutlinedTableSettings(TableSettings):
    """How to read a file of points or tracks, with their outlines."""

    labels: MovieInput | None = setting(
        None, "Label images whose values are the table's label column. Default: those that the table names."
    )


class TruthSettings(TableSettings):
    """Also accepts tracks that only name their detections. Their positions are all 0."""

    needs_positions: ClassVar[bool] = False
