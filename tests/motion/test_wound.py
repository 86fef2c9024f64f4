import numpy as np
import pandas as pd
import pytest
from cultures import unscratched, walks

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


def field_of(cells, size=None):
    return cm.Tracks(
        track=range(len(cells)), frame=np.zeros(len(cells)), position=cells, calibration=cm.Calibration(field=size)
    )


@pytest.mark.parametrize("kind", ["colonies", "loose colonies", "sparse", "gradient", "round field"])
def test_fields_that_were_never_scratched(kind):
    for seed in range(12):
        cells, size = unscratched(kind, seed)
        assert cm.analyze(field_of(cells, tuple(size) if seed % 2 else None)).wound is None


@pytest.mark.parametrize("name", ["TCells", "BCells", "Neutrophils"])
def test_a_lymph_node_has_no_wound(data, name):
    assert cm.analyze(data / "studies" / "immune" / f"{name}.csv").wound is None


def test_the_ground_that_cells_cross_in_a_chemotaxis_chamber_is_no_wound():
    assert cm.analyze(walks(cells=500, world=600.0, drift=6, frames=40)).wound is None


def test_a_wound_that_stays_open_in_a_round_field_after_a_frame_from_before_the_scratch():
    in_well = np.linalg.norm(GRID - [200, 300], axis=1) < 200
    wound = cm.analyze(sheet(in_well, *[in_well & (np.abs(GRID[:, 1] - 300) > 50)] * 4)).wound
    assert wound.table.frame.tolist() == [1, 2, 3, 4]
    assert wound.table.width.tolist() == pytest.approx([110] * 4, rel=0.06)
    assert wound.rates["closure_rate"] == pytest.approx(0, abs=1e-9)


def test_the_user_can_say_that_there_is_one():
    cells = np.random.default_rng(0).uniform(0, 400, (40, 2))
    few = field_of(cells[np.abs(cells[:, 1] - 200) > 70], (400, 400))
    assert cm.analyze(few).wound is None
    assert cm.analyze(few, assume_wound=True).wound.band.holds(np.array([200, 200]))


def test_a_lag_and_the_time_to_half_closure():
    def frame(t):
        inward = np.sign(300 - GRID[:, 1]) * 3 * max(t - 6, 0)
        return pd.DataFrame({"track": range(len(GRID)), "frame": t, "y": GRID[:, 0], "x": GRID[:, 1] + inward})

    rows = pd.concat([frame(t)[np.abs(GRID[:, 1] - 300) > 100] for t in range(30)])
    rates = cm.analyze(rows).wound.rates
    assert [rates["lag"], rates["closure_rate"], rates["half_closure_time"]] == pytest.approx(
        [6, 6, 6 + 105 / 6], rel=0.05
    )
    assert rates["closure_rate_low"] <= 6 <= rates["closure_rate_high"]
