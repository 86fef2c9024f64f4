"""Opening a viewer from Python."""

from typing import Any

import cellmotion as cm
from cellmotion.viewing.layers import to_layers


def view(*shown: Any, viewer: Any = None, block: bool | None = None) -> Any:
    """Show movies, tracks or results in napari, beside the panel. Needs the `napari` extra.

    Parameters
    ----------
    shown : Movie, Tracks, RunResult or path
        Anything that `to_layers` takes.
    viewer : napari.Viewer, optional
        Default: a new one.
    block : bool, optional
        Wait until the window is closed. Default: so for a new viewer, except in IPython or a notebook.

    Returns
    -------
    napari.Viewer

    Examples
    --------
    >>> view(cm.run("movie.tif", "results"))  # doctest: +SKIP
    """
    try:
        import napari
    except ImportError as error:
        raise cm.InputError(
            "This needs napari, which comes with the 'napari' extra. "
            'Install it from the cellmotion folder with: pip install ".[napari]"'
        ) from error

    layers, waits = [layer for one in shown for layer in to_layers(one)], viewer is None if block is None else block
    viewer = viewer or napari.Viewer()
    for data, keywords, kind in layers:
        getattr(viewer, f"add_{kind}")(data, **keywords)
    viewer.window.add_plugin_dock_widget("cellmotion", "Track cells")
    if waits:
        napari.run()  # which returns at once in IPython
    return viewer
