"""The napari plugin. It uses only the public names, and only `window` and what that imports need Qt."""
