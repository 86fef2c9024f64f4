"""What any reader returns, and its conversion to detections or tracks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.notices import notify
from cellmotion.core.rows import Rows, groups, run_starts
from cellmotion.core.tracks import NO_DETECTION, Tracks, join_movies, track_order
from cellmotion.io.tables.identities import flags, labels, parent_tracks, row_links
from cellmotion.io.tables.numbers import numbers

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Spots(Rows):
    """A file's rows in its order, with the columns that have a role, and any links that it lists."""

    roles: Mapping[str, pd.Series] = field(default_factory=dict)
    links: tuple[np.ndarray, np.ndarray] | None = None
    counts_pages: bool = False
    """Whether the frames are pages of an ImageJ stack, which has one for each channel of each frame."""
    label_files: Mapping[str | None, str] = field(default_factory=dict)
    """For each movie, the file that holds its outlines, relative to the table."""

    def _rows(self, rows: np.ndarray | slice = slice(None)) -> dict[str, Any]:
        return self._selected(rows) | self._shared()

    def _ids(self, *roles: str) -> np.ndarray | None:
        column = next((self.roles[role] for role in roles if role in self.roles), None)
        return None if column is None else labels(column)[0]

    def detections(self) -> Detections:
        """Each observed point once. Ids that repeat or are missing are replaced by row numbers."""
        import pandas as pd

        keep = ~flags(self.roles["filled"]) if "filled" in self.roles else np.ones(len(self), bool)
        ids = self._ids("id", "detection")
        keys = pd.DataFrame({"id": ids, "movie": self.movie}, range(len(self)))
        if ids is not None and "id" not in self.roles:  # overlapping cells share a detection
            keep = keep & ~(keys.assign(frame=self.frame).duplicated().to_numpy() & ~np.isnan(ids))
        rows = self._rows(slice(None) if keep.all() else keep)
        if ids is None or np.isnan(ids[keep]).all():
            return Detections(**rows)
        if not (ids[keep] >= 0).all() or keys[keep].duplicated(None if self.movie is not None else "id").any():
            notify("The ids do not name one point each, so points are numbered anew; the file's ids are in source_id.")
            return Detections(**rows | {"measured": rows["measured"] | {"source_id": ids[keep]}})
        return Detections(**rows, id=ids[keep])

    @property
    def _id_is_track(self) -> bool:
        """As in btrack's tables."""
        return "id" in self.roles and "step" in self.roles and bool(self.roles["id"].duplicated().any())

    @property
    def is_linked(self) -> bool:
        linking_roles = {"track", "parent", "parent_id", "parent_number"}
        return self.links is not None or bool(linking_roles & set(self.roles)) or self._id_is_track

    def tracks(self) -> Tracks:
        if not {"frame", "time"} & set(self.roles) and self.links is None:
            raise InputError("There is no frame or time column. Name it with `columns`, such as 'frame=Slice'.")
        links = self.links or row_links(self, self.roles)
        if links is not None:
            return self._along(*links)
        if "track" in self.roles:
            return self._labelled(self.roles["track"], self._ids("detection", "id"))
        if self._id_is_track:
            return self._labelled(self.roles["id"], None)
        raise InputError(
            "These are points with no track column. Link them first with `cm.link`, "
            "or name the column with `columns`, such as 'track=Cell'."
        )

    def _track_columns(self, detection: np.ndarray | None) -> dict[str, Any]:
        columns = {}
        if detection is not None:
            columns["detection"] = np.where(detection >= 0, detection, NO_DETECTION)
        if "filled" in self.roles:
            columns["filled"] = flags(self.roles["filled"])
        if "confidence" in self.roles:
            columns["confidence"] = numbers(self.roles["confidence"])
        return columns

    def _along(self, source: np.ndarray, target: np.ndarray) -> Tracks:
        """Tracks from links between rows. They keep the file's track ids where those name the same chains."""
        backward = self.frame[source] > self.frame[target]
        pairs = np.unique(np.where(backward, [target, source], [source, target]), axis=1)
        if (level := self.frame[pairs[0]] == self.frame[pairs[1]]).any():
            notify(f"Left out {level.sum()} links that join two points of one frame.")
        source, target = pairs[:, ~level]
        columns = self._track_columns(self._ids("detection", "id"))
        given = self._ids("track")
        if given is not None and (named := self._if_named(given, source, target, columns)) is not None:
            return named
        rows = self if given is None else replace(self, measured={**self.measured, "source_track": given})
        return tracks_from_links(rows, source, target, **columns)

    def _if_named(
        self, track: np.ndarray, source: np.ndarray, target: np.ndarray, columns: dict[str, Any]
    ) -> Tracks | None:
        """The tracks under the file's own ids, if those and their parents give exactly these links."""
        parents: dict[int, tuple[int, ...]] = {}
        if np.isnan(track).any():
            return None
        for parent, child in sorted(
            {(int(a), int(b)) for a, b in zip(track[source], track[target], strict=True) if a != b}
        ):
            parents[child] = (*parents.get(child, ()), parent)
        try:
            named = Tracks(**self._rows(), **columns, track=track, parents=parents)
        except InputError:  # the ids name whole lineages, or restart with each movie
            return None
        implied = track_order(track.astype(np.int64), self.frame)[np.array(named.links)]
        return named if np.array_equal(np.unique(implied, axis=1), [source, target]) else None

    def _labelled(self, column: pd.Series, detection: np.ndarray | None) -> Tracks:
        import pandas as pd

        if "cluster" in self.roles and self.roles["cluster"].nunique() > 1:
            column = self.roles["cluster"].astype("string") + "/" + column.astype("string")
        track, names = labels(column)
        linked = ~np.isnan(track)
        track = np.where(linked, track, 0).astype(np.int64)
        if not linked.all():
            notify(f"Left out {(~linked).sum()} of {len(self)} points, which belong to no track.")
        columns = self._track_columns(detection)
        source = self
        if names is not None:
            source = replace(self, measured={**self.measured, "source_track": column.astype("string").to_numpy(object)})
        movies = [np.flatnonzero(linked)]
        if self.movie is not None and linked.any():
            movies = [movies[0][rows] for rows in groups(pd.factorize(self.movie[linked])[0])[1]]
        parts = {}
        for rows in movies:
            parents = {}
            if "parent" in self.roles:
                parents = parent_tracks(self.roles["parent"].iloc[rows], track[rows], names)
            rows = rows[track_order(track[rows], self.frame[rows])]
            # Our own files are in order already, and need no copying.
            order = slice(None) if len(rows) == len(self) and (rows[1:] > rows[:-1]).all() else rows
            own = source._rows(order) | {name: values[order] for name, values in columns.items()}
            name = self.movie[rows[0]] if self.movie is not None and len(rows) else None
            parts[name] = _broken_where_unsettled(own, track[order], parents)
        return join_movies(parts)


def _broken_where_unsettled(columns: dict[str, Any], track: np.ndarray, parents: dict[int, tuple[int, ...]]) -> Tracks:
    """A track with two rows in one frame holds two cells, and the table does not say which row is whose."""
    frame = columns["frame"]
    same_track = track[1:] == track[:-1]
    twin = same_track & (frame[1:] == frame[:-1])
    if twin.any():
        crowded = np.r_[twin, False] | np.r_[False, twin]
        first = np.r_[True, ~same_track]
        cut = ~first & (crowded | np.r_[False, crowded[:-1]])
        piece = np.cumsum(first | cut) - 1
        ids = np.where(cut, track.max() + np.cumsum(cut), track)[first | cut]
        notify(
            f"{len(np.unique(track[crowded]))} tracks have two rows in one frame, and the file does not say which "
            "row continues which cell. Every row is kept and the tracks are broken there; the file's ids are in "
            "source_track. To keep divisions, export a format with links, such as TrackMate's XML."
        )
        last = run_starts(track)[1:] - 1
        final_piece = dict(zip(track[last].tolist(), ids[piece[last]].tolist(), strict=True))
        parents = {child: tuple(final_piece[p] for p in ps if p in final_piece) for child, ps in parents.items()}
        columns = columns | {"measured": {"source_track": track} | columns["measured"]}
        track = ids[piece]
    return Tracks(**columns, track=track, parents=parents)
