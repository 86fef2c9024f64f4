"""Named starting points for `synth`."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "wander": {},
    "scratch": {
        "frames": 48,
        "size": (480, 640),
        "count": 340,
        "step": (0.2, 2.2),
        "mitosis": (0.002, 0.006),
        "apoptosis": (0, 0.0005),
        "wound_width": 240,
        "front_speed": 1.6,
        "diameter": 15,
        "pixel_size": 0.9,
        "frame_interval": 10,
    },
}
