import numpy as np
import pytest
from helpers import misses, points

import cellmotion as cm
from cellmotion.core.vectors import norms
from cellmotion.motion.kinematics import steps, turning_angles

LONELY = {"size": (3000, 3000), "count": 150, "frames": 30, "jitter": 0, "diameter": 4}


def test_steps_turns_and_count_follow_their_ranges():
    truth = cm.synth(**LONELY, step="2:5", turn="10:40", mitosis=0, apoptosis=0).truth
    assert (truth.frame == 0).sum() == 150
    assert np.quantile(norms(steps(truth)[1]), [0.01, 0.5, 0.99]) == pytest.approx([2, 3.5, 5], abs=0.1)
    assert np.nanquantile(np.abs(turning_angles(truth)), [0.01, 0.5, 0.99]) == pytest.approx([10, 25, 40], abs=1)


def test_cells_divide_and_die_at_their_rates():
    dying = cm.synth(**LONELY | {"count": 2000}, mitosis=0, apoptosis=0.03).truth
    assert (dying.frame == 29).sum() == pytest.approx(2000 * 0.97**29, rel=0.08)
    dividing = cm.synth(**LONELY | {"count": 4000, "frames": 2}, mitosis=0.1, apoptosis=0).truth
    assert len(dividing.mothers) == pytest.approx(400, rel=0.15)


@pytest.mark.parametrize("size", [(150, 200), (30, 90, 100)])
def test_the_pixels_are_where_the_truth_says(size):
    filmed = cm.synth(size=size, count=8, frames=3, jitter=2, diameter=10, seed=1)
    truth = filmed.truth.position[filmed.truth.frame == 2]
    inner = truth[((truth > 7) & (truth < np.array(size) - 8)).all(axis=1)]
    found = cm.detect(filmed.masks, detector="masks", frames="2:3", images=filmed.movie)
    assert np.median(misses(found.position, inner)) < 0.2
    assert found.measured["intensity"].mean() > 1.2 * np.median(filmed.movie[2])


def test_bleaching_and_shot_noise():
    still = points([(f, 0, 0) for f in range(11)], track=0)
    options = {"uneven_light": 0, "background": 0, "read_noise": 0, "brightness": 5000, "jitter": 0, "focus": 1}
    light = [frame.sum() - 100 * frame.size for frame in cm.synth(tracks=still, bleaching=0.1, **options).movie]
    assert light[10] / light[0] == pytest.approx(0.9**10, rel=0.02)
    blank = cm.synth(count=0, frames=1, size=(64, 64), **options | {"background": 400}).movie[0]
    assert np.diff(blank.astype(float)).var() / 2 == pytest.approx(blank.mean() - 100, rel=0.1)


def test_files_hold_the_movie_and_its_calibration(tmp_path):
    filmed = cm.synth(tmp_path, preset="scratch", frames=3, seed=4)
    movie = cm.open_movie(tmp_path / "movie.tif")
    assert np.array_equal(list(movie), list(cm.synth(preset="scratch", frames=3, seed=4).movie))
    assert movie.calibration == filmed.movie.calibration
    assert np.array_equal(cm.read_tracks(tmp_path / "truth.csv").position, filmed.truth.position)
    assert not (np.abs(filmed.truth.pixels[:, 1] - 320) < 110).any()
