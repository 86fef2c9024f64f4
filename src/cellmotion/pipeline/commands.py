"""The commands, each with its summary."""

COMMANDS = {
    "demo": "Make a synthetic scratch assay and track it.",
    "inspect": "Say what is understood of movies: frames, channels, times and calibration.",
    "run": "From movies to tracks, tables, figures and a report.",
    "review": "Correct the tracks of a run in the browser.",
    "detect": "Find the cells in each frame of a movie.",
    "train": "Teach the detector a new microscope from clicks.",
    "link": "Link points into tracks.",
    "convert": "Move tracks or points from one program's format to another's.",
    "evaluate": "Score tracks or points against a truth.",
    "tune": "Search a linker's or detector's settings against a truth.",
    "analyze": "Measure motion: speed, MSD, collective order and wound closure.",
    "compare": "Test whether conditions differ, by replicate.",
    "classify": "Tell conditions apart by their tracks.",
    "crocker": "Plot the topology of a population through time.",
    "states": "Find whether cells differ from each other, or switch between states.",
    "interactions": "Measure forces and alignment between cells, without a model.",
    "simulate": "Simulate a model of collective motion.",
    "fit": "Fit a model to tracks or to an experiment, or rank several.",
    "synth": "Render a movie with exact truth.",
}
