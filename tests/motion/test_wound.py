import numpy as np
import pytest

import cellmotion as cm

GRID = np.indices((40, 60)).reshape(2, -1).T * 10.0 + 5


def sheet(*keep):
    """A frame of lattice cells for each mask."""
    rows = np.concatenate([np.flatnonzero(mask) for mask in keep])
    frame = np.repeat(np.arange(len(keep)), [mask.sum() for mask in keep])
    return cm.Tracks(track=rows, frame=frame, position=GRID[rows], calibration=cm.Calibration(field=(400, 600)))


@pytest.mark.parametrize("angle", [0, 30, 90])
def test_closure_rate_angle_and_profiles(angle):
    wound = cm.analyze(cm.synth(preset="scratch", wound_angle=angle).truth).wound
    assert wound.rates["closure_rate"] == pytest.approx(2 * 1.6 * 0.9 / 10, rel=0.05)
    assert abs((wound.band.angle - angle + 90) % 180 - 90) < 2
    assert wound.profile.toward_wound.iloc[0] == pytest.approx(1.6 * 0.9 / 10, rel=0.2)
    assert wound.profile.toward_wound.iloc[-1] < 0.85 * wound.profile.toward_wound.iloc[0]
    first = wound.kymograph.query("frame == 0")
    assert first.density[first.position.between(wound.band.low + 20, wound.band.high - 20)].max() == 0


def test_two_pieces_are_summed_and_a_closed_wound_has_area_0():
    y, x = GRID.T
    gap = np.abs(x - 300) < 50
    table = cm.analyze(sheet(~gap, ~gap | (np.abs(y - 200) < 50), np.ones(len(x), bool))).wound.table
    assert table.area.tolist() == pytest.approx([110 * 400, 110 * 310, 0], rel=0.04)
    assert table.width[0] == pytest.approx(110, rel=0.04)


def test_one_edge_gives_a_front_and_no_width():
    wound = cm.analyze(sheet(*(GRID[:, 1] < 300 + 10 * k for k in range(6)))).wound
    front = wound.table[["front_low", "front_high"]].dropna(axis=1).abs().to_numpy().ravel()
    assert front == pytest.approx(295 + 10 * np.arange(6), abs=4)
    assert wound.table.width.isna().all()
    assert wound.rates["front_speed"] == pytest.approx(10, rel=0.03)


def test_a_sheet_scattered_cells_and_a_colony_have_no_wound():
    colony = np.linalg.norm(GRID - [200, 300], axis=1) < 130
    fields = [sheet(colony), sheet(colony | True)] + [cm.synth(count=n, frames=2, seed=n).truth for n in (50, 90, 300)]
    assert [cm.analyze(field).wound for field in fields] == [None] * 5


@pytest.mark.parametrize("position", ["03", "04", "09", "23", "35"])
def test_the_fibroblasts_scratch_runs_along_x(data, position):
    wound = cm.analyze(data / "studies" / "fibroblasts" / f"position{position}.csv.gz").wound
    assert abs((wound.band.angle + 90) % 180 - 90) < 12
