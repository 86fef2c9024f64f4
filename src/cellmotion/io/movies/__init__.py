"""Movie files and folders, opened lazily."""
