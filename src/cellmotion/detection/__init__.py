"""From pixels to points."""
