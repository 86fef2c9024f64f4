"""The public functions that go from files to results folders."""
