"""What programs add to a picture, and no microscope saw: padding around it, and text or scale bars burned into it."""

from dataclasses import dataclass

import numpy as np

_LEAST_SIDE = 16
_VARIED = 0.6  # the share of the picture's rim that differs from the padding, which tells it from an empty background
_RIPPLE = 0.3
_MOST_BEYOND = 0.03  # of the picture's area: text in the padding, and not a second picture or further cells
_BLOCK = 4
_LEAST_INK = 12  # pixels
_MOST_INK = 0.08  # of the frame
_SHARP = 0.3  # two pixels from ink, brightness has fallen to this share; optics blur a saturated cell more
_THIN = 0.3  # a stroke's width, over the longer side of its letter


@dataclass(frozen=True)
class TruePicture:
    """The part of a frame that the microscope saw."""

    region: tuple[slice, ...]
    channels: np.ndarray
    """That region of the frame, with whatever hides it painted over."""
    hidden: np.ndarray | None
    """A (y, x) mask of uneven padding within the region."""
    frame_shape: tuple[int, ...]

    @classmethod
    def whole(cls, channels: np.ndarray) -> TruePicture:
        return cls(tuple(slice(0, size) for size in channels.shape[1:]), channels, None, channels.shape[1:])

    def shows(self, position: np.ndarray) -> np.ndarray:
        """Which points of the region are not hidden."""
        if self.hidden is None:
            return np.ones(len(position), bool)
        pixels = np.rint(position[:, -2:]).astype(int).clip(0, np.array(self.hidden.shape) - 1)
        return np.asarray(~self.hidden[*pixels.T])

    def in_frame(self, image: np.ndarray) -> np.ndarray:
        """An image of the region, with zeros around it up to the frame's size."""
        margins = [(side.start, size - side.stop) for side, size in zip(self.region, self.frame_shape, strict=True)]
        return image if image.shape == self.frame_shape else np.pad(image, margins)


def picture_in(channels: np.ndarray) -> TruePicture:
    """Of a (channel, (z,) y, x) frame."""
    shape = channels.shape[1:]
    region = (*(slice(0, size) for size in shape[:-2]), *_inside_padding(channels))
    channels = channels[:, *region]
    planes = channels.reshape(-1, *channels.shape[-2:])
    hidden = _uneven_padding(planes)
    if hidden is not None:
        level = np.median(planes[:, ~hidden], axis=1).astype(planes.dtype)
        planes = np.where(hidden, level[:, None, None], planes)
        channels = planes.reshape(channels.shape)
    masks = []
    for plane in channels if channels.ndim == 3 else ():
        masks += [ink for ink in (_ink(plane, plane.max()), _ink(plane, plane.min())) if ink is not None]
    if masks:
        channels = _painted_over(planes, np.any(masks, axis=0)).reshape(channels.shape)
    return TruePicture(region, channels, hidden, shape)


def _inside_padding(channels: np.ndarray) -> tuple[slice, slice]:
    """Without the rows and columns at the edges that have one value throughout."""
    planes = channels.reshape(-1, *channels.shape[-2:])
    whole = slice(0, planes.shape[1]), slice(0, planes.shape[2])
    edges = planes[:, 0], planes[:, -1], planes[:, :, 0], planes[:, :, -1]
    padding = next((edge[:, 0] for edge in edges if (edge == edge[:, :1]).all()), None)
    if padding is None:
        return whole
    departure = np.abs(planes - padding[:, None, None].astype(np.float32)).max(axis=0)
    # JPEG leaves ripples beside an edge, in proportion to its height.
    middle = departure[len(departure) // 3 : -len(departure) // 3, departure.shape[1] // 3 : -departure.shape[1] // 3]
    differs = departure > (_RIPPLE * np.median(middle) if planes.dtype == np.uint8 and middle.size else 0)
    # Text in the padding fills only a little of its rows.
    shares = differs.mean(axis=1), differs.mean(axis=0)
    rows, columns = (np.flatnonzero(share > 0.5 * share.max()) for share in shares)
    if min(len(rows), len(columns)) < _LEAST_SIDE:
        return whole
    box = slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
    inner, grown = differs[box], differs[max(rows[0] - 1, 0) : rows[-1] + 2, max(columns[0] - 1, 0) : columns[-1] + 2]
    is_filled = min(edge.mean() for edge in (inner[0], inner[-1], inner[:, 0], inner[:, -1])) >= _VARIED
    ends_there = grown.sum() - inner.sum() <= 0.1 * sum(inner.shape)
    return box if is_filled and ends_there and differs.sum() <= (1 + _MOST_BEYOND) * inner.sum() else whole


def _uneven_padding(planes: np.ndarray) -> np.ndarray | None:
    """Black that reaches the edge and lies far below all of the picture, as around a mosaic or a turned image."""
    from scipy import ndimage

    rim = np.concatenate([planes[:, 0], planes[:, -1], planes[:, :, 0], planes[:, :, -1]], axis=1)
    if min(planes.shape[1:]) < 4 * _LEAST_SIDE or (rim == 0).all(axis=0).sum() < _LEAST_SIDE:
        return None
    black = (planes == 0).all(axis=0)
    coarse = black[::_BLOCK, ::_BLOCK]
    pieces, count = ndimage.label(~coarse)
    # Cells on a background of zero are many small pieces, and a picture is one large one.
    if not count or np.bincount(pieces.ravel())[1:].max() < max(0.9 * np.sum(~coarse), 0.2 * coarse.size):
        return None
    seen = planes[:, ::_BLOCK, ::_BLOCK].sum(axis=0, dtype=float)[ndimage.binary_erosion(~coarse, iterations=2)]
    low, higher = np.quantile(seen, [0.02, 0.25]) if len(seen) else (0, 0)
    return ndimage.binary_dilation(black, iterations=2) if low > higher - low else None


def _ink(plane: np.ndarray, colour: np.generic) -> np.ndarray | None:
    """A mask of the letters and bars that have exactly this value, if there are any."""
    from scipy import ndimage

    exact = plane == colour
    if not _LEAST_INK <= np.count_nonzero(exact) <= _MOST_INK * exact.size:
        return None
    sample = plane[::_BLOCK, ::_BLOCK]
    if np.mean((sample == colour) | (sample == np.median(sample))) > 0.999:  # a drawing in two tones has no overlay
        return None
    ink = np.zeros(plane.shape, bool)
    # Letters stand side by side, so the blocks that hold ink are joined along rows.
    y, x = np.nonzero(exact)
    blocks = np.zeros((plane.shape[0] // _BLOCK + 1, plane.shape[1] // _BLOCK + 1), bool)
    blocks[y // _BLOCK, x // _BLOCK] = True
    for box in ndimage.find_objects(ndimage.label(ndimage.maximum_filter(blocks, (3, 7)))[0]):
        line = tuple(slice(side.start * _BLOCK, side.stop * _BLOCK) for side in box)
        if np.count_nonzero(exact[line]) >= _LEAST_INK and (strokes := _strokes(plane[line], colour)) is not None:
            ink[line] |= ndimage.binary_dilation(strokes, np.ones((3, 3)), iterations=2)
    return ink if ink.any() else None


def _strokes(part: np.ndarray, colour: np.generic) -> np.ndarray | None:
    """The ink in a part of a frame, if it has sharp edges, and is a line of thin letters or a level rectangle."""
    from scipy import ndimage

    exact = part == colour
    if exact.all():
        return None
    paper = float(np.median(part[~exact]))
    cover = (part.astype(np.float32) - paper) / (float(colour) - paper)
    square = np.ones((3, 3))
    strokes = ndimage.binary_dilation(exact, square) & (cover > 0.5)
    near = ndimage.binary_dilation(strokes, square)
    around = cover[ndimage.binary_dilation(near, square) & ~near]
    if not len(around) or np.quantile(around, 0.6) > _SHARP or exact.sum() < 0.3 * strokes.sum():
        return None
    pieces, count = ndimage.label(strokes, square)
    boxes, area = ndimage.find_objects(pieces), np.bincount(pieces.ravel())[1:]
    top, bottom, left, right = np.array([[y.start, y.stop, x.start, x.stop] for y, x in boxes]).T
    height, width = bottom - top, right - left
    edge = np.bincount(pieces[strokes & ~ndimage.binary_erosion(strokes)], minlength=count + 1)[1:]
    filled = np.array([ndimage.binary_fill_holes(pieces[box] == k).mean() for k, box in enumerate(boxes, 1)])
    is_bar = (filled > 0.97) & (np.maximum(height, width) >= np.maximum(2.5 * np.minimum(height, width), 20))
    is_letter = (2 * area / edge <= np.maximum(_THIN * height, 2.5)) & (area < 0.8 * height * width) & (height >= 5)
    in_line = is_letter & (np.abs(bottom - np.median(bottom[is_letter] if is_letter.any() else 0)) <= 1)
    if not is_bar.any() and in_line.sum() < 2:
        return None
    # A saturated cell may lie beside the text, and stays. The dots of a colon go.
    is_dot = area <= 0.6 * np.median(area[in_line] if in_line.any() else 0)
    return np.asarray(
        ndimage.binary_propagation(np.r_[False, is_bar | is_letter | is_dot][pieces], square, (cover > 0.5) & near)
    )


def _painted_over(planes: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each masked pixel takes the value of some pixel just beyond the nearest edge, so noise and level carry on."""
    from scipy import ndimage

    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    box = tuple(slice(max(side[0] - 2 * _LEAST_SIDE, 0), side[-1] + 2 * _LEAST_SIDE) for side in (rows, columns))
    planes, mask = planes.copy(), mask[box]
    if mask.all():
        return planes
    nearest = ndimage.distance_transform_edt(mask, return_distances=False, return_indices=True)[:, mask]
    own = np.array(np.nonzero(mask))
    jitter = np.random.default_rng(0).integers(-2, 3, own.shape)
    source = (nearest + 2 * np.sign(nearest - own) + jitter).clip(0, np.array(mask.shape)[:, None] - 1)
    source = np.where(mask[*source], nearest, source)
    planes[:, *box][:, mask] = planes[:, *box][:, *source]
    return planes
