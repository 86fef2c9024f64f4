"""Cells that wander, divide and die, after Yiu (2022, chapter 7), with an optional scratch."""

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.errors import InputError
from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.neighbours import pairs_within
from cellmotion.core.parsing import Range, Sizes
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import directions, summed, turned

MOST_ROWS = 20_000_000
_MARGIN = 3  # diameters simulated beyond the view, so that cells enter and leave it
_REFRACTORY_FRAMES = 12
_STIFFNESS = 0.3


class Population(Settings):
    """Each range is sampled uniformly. Lengths are in pixels."""

    frames: int = setting(40, "Number of frames.", ge=1)
    size: Sizes = setting((384, 512), "Size of the image: HEIGHTxWIDTH, or DEPTHxHEIGHTxWIDTH.")
    count: Range = setting((60, 80), "Cells in view in the first frame, as N or LOW:HIGH.")
    step: Range = setting((0.5, 4), "Length of each step, in pixels.")
    turn: Range = setting((0, 50), "Angle of each turn, to either side, in degrees.")
    mitosis: Range = setting((0.002, 0.008), "Each cell's chance of dividing in a frame.")
    apoptosis: Range = setting((0, 0.002), "Each cell's chance of dying in a frame.")
    wound_width: float = setting(0, "Width of a scratch through the middle, in pixels.", ge=0)
    wound_angle: float = setting(90, "Angle of the scratch from the x axis, in degrees.")
    front_speed: float = setting(1.0, "How fast each edge of the scratch advances, in pixels a frame.", ge=0)

    def grow(self, diameter: float, rng: np.random.Generator) -> Tracks:
        """The tracks of the cells in view. Cells push apart when nearer than `diameter`."""
        if len(self.size) not in (2, 3):
            raise InputError("`size` needs 2 or 3 numbers, such as 384x512.")
        last_pixel = np.array(self.size) - 1
        low, high = np.full(len(last_pixel), -_MARGIN * diameter), last_pixel + _MARGIN * diameter
        position = self._seed(low, high, diameter, rng)
        heading = directions(rng.normal(size=position.shape))
        age, before = np.full(len(position), _REFRACTORY_FRAMES), np.full(len(position), -1)
        positions, sources, total = [], [], 0
        for frame in range(self.frames):
            positions.append(position)
            sources.append(before)
            total += len(position)
            if total + len(position) * (self.frames - frame - 1) > MOST_ROWS:
                raise InputError(
                    f"That would be over {MOST_ROWS:,} cell positions. Lower `count`, `frames` or `mitosis`."
                )
            fate = rng.random(len(position))
            divides = (fate < rng.uniform(*self.mitosis, len(fate))) & (age >= _REFRACTORY_FRAMES)
            dies = (1 - fate < rng.uniform(*self.apoptosis, len(fate))) & ~divides
            heirs = np.repeat(np.arange(len(fate)), 1 + divides - dies)
            before, position = total - len(fate) + heirs, position[heirs]
            heading = turned(heading[heirs], np.radians(rng.uniform(*self.turn, len(heirs))), rng)
            age = np.where(divides[heirs], 0, age[heirs] + 1)
            move = heading * rng.uniform(*self.step, (len(heirs), 1))
            second = np.flatnonzero(heirs[1:] == heirs[:-1]) + 1
            heading[second] = -heading[second - 1]
            move[divides[heirs]] = 0.4 * diameter * heading[divides[heirs]]
            position = self._confined(position + move + self._pull(position, frame), heading, low, high, frame + 1)
            position = self._confined(_pushed_apart(position, diameter), heading, low, high, frame + 1)
        frames = np.repeat(np.arange(self.frames), [len(p) for p in positions])
        rows = Rows(frame=frames, position=np.concatenate(positions), calibration=Calibration(field=self.size))
        seen = np.flatnonzero(((rows.position >= 0) & (rows.position <= last_pixel)).all(axis=1))
        place = np.full(len(rows) + 1, -1)
        place[seen] = np.arange(len(seen))
        source = place[np.concatenate(sources)[seen]]
        return tracks_from_links(rows, source[source >= 0], np.flatnonzero(source >= 0), take=seen)

    def _seed(self, low: np.ndarray, high: np.ndarray, diameter: float, rng: np.random.Generator) -> np.ndarray:
        """Exactly the asked number of cells in view, and as dense a rim around it."""
        count = int(rng.integers(int(self.count[0]), int(self.count[1]) + 1))
        if not 0 <= count * self.frames <= MOST_ROWS:
            raise InputError(f"`count` times `frames` must lie between 0 and {MOST_ROWS:,}.")
        last_pixel = np.array(self.size) - 1
        position = rng.uniform(low, high, (int(20 * (count + 10) * np.prod((high - low) / self.size)), len(low)))
        position = position[np.abs(self._across(position)) >= self.wound_width / 2]
        in_view = ((position >= 0) & (position <= last_pixel)).all(axis=1)
        if in_view.sum() < count:
            raise InputError("The scratch leaves no room for the cells. Lower `wound_width`.")
        wanted = np.cumsum(in_view) <= count
        position, in_view = position[wanted], in_view[wanted]
        for _ in range(20):
            moved = self._confined(_pushed_apart(position, 1.2 * diameter), np.zeros_like(position), low, high, 0)
            stays = ((moved >= 0) & (moved <= last_pixel)).all(axis=1) == in_view
            position = np.where(stays[:, None], moved, position)
        return position

    @property
    def _normal(self) -> np.ndarray:
        angle = np.radians(self.wound_angle)
        return np.array([0, np.cos(angle), -np.sin(angle)])[-len(self.size) :]

    def _across(self, position: np.ndarray) -> np.ndarray:
        """Signed distance from the middle of the scratch."""
        return np.asarray((position - (np.array(self.size) - 1) / 2) @ self._normal)

    def _front(self, frame: int) -> float:
        return max(self.wound_width / 2 - self.front_speed * frame, 0)

    def _pull(self, position: np.ndarray, frame: int) -> np.ndarray:
        """The sheet follows its front, less so further back."""
        across, front = self._across(position), self._front(frame)
        speed = (front > 0) * self.front_speed * np.exp(-(np.abs(across) - front) / (0.5 * max(self.size)))
        return np.asarray(-(np.sign(across) * speed)[:, None] * self._normal)

    def _confined(
        self, position: np.ndarray, heading: np.ndarray, low: np.ndarray, high: np.ndarray, frame: int
    ) -> np.ndarray:
        """Reflected at the outer walls, where `heading` turns round too, and at the fronts."""
        across = self._across(position)
        overshoot = np.maximum(self._front(frame) - np.abs(across), 0)
        position = position + (2 * np.sign(across) * overshoot)[:, None] * self._normal
        heading -= 2 * ((overshoot > 0) * (heading @ self._normal))[:, None] * self._normal
        inside = np.clip(position, low, high)
        heading[inside != position] *= -1
        return np.asarray(2 * inside - position)


def _pushed_apart(position: np.ndarray, diameter: float) -> np.ndarray:
    a, b, distance = pairs_within(position, None, diameter)
    push = (position[a] - position[b]) * (_STIFFNESS * (diameter - distance) / (distance + 1e-9))[:, None]
    return np.asarray(position + summed(a, b, push, -push, len(position)))
