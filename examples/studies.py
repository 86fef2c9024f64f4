"""Whether T cells differ or switch, and what a knock-down does to D and P.

python examples/studies.py STUDIES_FOLDER OUT
"""

import sys
from pathlib import Path

import cellmotion as cm

studies, out = map(Path, sys.argv[1:3])

t_cells = cm.read_tracks(studies / "immune/TCells.csv")
print(cm.fit(t_cells, "persistent", out / "walk").check.verdict)
found = cm.states(t_cells, out / "states")
print(found.verdict, found.candidates, sep="\n")

rpe1 = cm.fit(studies / "rpe1/design.csv", "persistent", out / "rpe1")
print(rpe1.conditions, rpe1.effects[["parameter", "difference", "low", "high", "p"]], sep="\n")
