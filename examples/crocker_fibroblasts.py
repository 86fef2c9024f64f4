"""Section 5.3.1 of Jameson (2021): a confluent scratch assay beside a dense one, at equal numbers of cells.

python examples/crocker_fibroblasts.py FIBROBLAST_FOLDER OUT
"""

import sys
from pathlib import Path

import numpy as np

import cellmotion as cm

folder, out = Path(sys.argv[1]), Path(sys.argv[2])
confluent, dense = (cm.read_tracks(folder / f"position{name}.csv.gz") for name in ("09", "23"))

for name, tracks in ("confluent", confluent), ("dense", dense):
    wound = cm.analyze(tracks).wound
    print(f"{name}: {sum(wound.band.sheets)} edge(s) in view, and a wound of {wound.table.area[0]:.2f} mm²")
print("The wounds differ in shape, so part of any difference below is the wound's and not the cells' behaviour.")

# The thesis leaves out the first six frames, which miss many cells, and the last two.
confluent, dense = (tracks.take((tracks.frame >= 6) & (tracks.frame <= 125)) for tracks in (confluent, dense))
for space, scales in ("both", np.logspace(-2, -0.8, 400)), ("velocities", np.logspace(-4, -1.8, 400)):
    first, second = cm.crocker(confluent, scales, out / space, other=dense, space=space, weight=1)
    peaks = [one.scales[one.betti[1].mean(axis=0).argmax()] for one in (first, second)]
    print(f"{space}: most loops at {peaks[0]:.4f} (confluent) and {peaks[1]:.4f} (dense) {first.clouds.unit}")
