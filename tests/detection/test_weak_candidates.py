"""A candidate under the threshold counts only where the frames around it vouch for it."""

import numpy as np

import cellmotion as cm
from cellmotion.core.painting import paint_balls

GRID = np.array([(y, x) for y in (20, 60, 100) for x in (20, 60, 100)], float)


class Scripted(cm.detectors.Detector):
    """A frame's pixels are the scores of the cells that are drawn in it."""

    name = "scripted"
    gives_outlines = True

    def find(self, channels, aspect):
        from scipy import ndimage

        labels, count = ndimage.label(channels[0] > 0.05)
        score = np.array(ndimage.maximum(channels[0], labels, range(1, count + 1)))
        return cm.detectors.FrameDetections(measured={"score": score}, labels=labels, is_weak=score < 0.45)


def found_in(frames):
    """Each frame is a list of (y, x, radius, score)."""
    drawn = [
        paint_balls((160, 160), one[:, :2], one[:, 2], np.arange(1, len(one) + 1)) for one in map(np.array, frames)
    ]
    images = [np.r_[0, np.array(one)[:, 3]][labels] for one, labels in zip(frames, drawn, strict=True)]
    noise = np.random.default_rng(0).uniform(0, 0.01, (len(frames), 160, 160))
    movie = cm.open_movie((images + noise).astype(np.float32), axes="TYX")
    return cm.detect(movie, detector=Scripted()), movie


def sure(shift=0):
    return [(y + shift, x, 6, 0.98) for y, x in GRID]


def test_a_cell_that_fades_is_followed_and_a_passing_speck_is_not():
    scores = [0.95] * 6 + [0.3] * 3 + [0.95] * 5 + [0.3] * 2
    frames = [[*sure(), (140, 20 + 2 * t, 6, score)] for t, score in enumerate(scores)]
    frames[4].append((140, 120, 6, 0.3))
    frames[5].append((140, 120, 6, 0.3))
    points, movie = found_in(frames)
    assert np.bincount(points.frame).tolist() == [10] * 16
    assert points.id.tolist() == list(range(160))
    assert len(np.unique(points.labels[4])) == 11
    tracks = cm.link(points, images=movie)
    assert len(tracks.ids) == 10 and len(tracks) == 160 and not tracks.filled.any()


def test_a_piece_does_not_continue_a_cell():
    points, _ = found_in([[*sure(), (140, 20, 7, 0.95)], [*sure(), (140, 21, 3, 0.3)]])
    assert np.bincount(points.frame).tolist() == [10, 9]


def test_unrelated_pictures_do_not_vouch_for_each_other():
    points, _ = found_in([[*sure(), (150, 140, 6, 0.95)], [*sure(20), (150, 140, 6, 0.3)]])
    assert np.bincount(points.frame).tolist() == [10, 9]
