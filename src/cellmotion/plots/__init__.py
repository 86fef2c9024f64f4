"""One function per figure, taking a result and optional Axes."""
