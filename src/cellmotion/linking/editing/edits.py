"""What a user can say about tracks."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.linking.editing.graph import Place

EditKind = Literal[
    "add", "continue", "remove", "debris", "move", "split", "merge", "single", "confirm", "frame",
    "join", "must", "share", "cut", "divide", "death", "ends", "starts",
]  # fmt: skip
OF_OUTLINES = ("add", "continue", "remove", "debris", "move", "split", "merge")
_PLACES = {"add": (1, 1000), "continue": (2, 1000), "split": (1, 2), "divide": (2, 3)} | dict.fromkeys(
    ("move", "merge", "join", "must", "share", "cut"), (2, 2)
)


@dataclass(frozen=True)
class Edit:
    """docs/review.md says what each kind does. It names cells by where they are."""

    kind: EditKind
    places: tuple[Place, ...]

    def __post_init__(self) -> None:
        if self.kind not in get_args(EditKind):
            raise InputError(f"There is no edit '{self.kind}'. Choose from: {', '.join(get_args(EditKind))}.")
        fewest, most = _PLACES.get(self.kind, (1, 1))
        if not fewest <= len(self.places) <= most:
            raise InputError(f"'{self.kind}' takes {fewest} cell{'s' * (fewest > 1)}, and got {len(self.places)}.")
        for place in self.places:
            if len(place) not in (3, 4) or not np.isfinite(np.array(place, float)).all() or place[0] % 1:
                raise InputError(f"{place} is no place. Give (frame, y, x), or in 3D (frame, z, y, x).")
