"""Reading and writing movies, points and tracks."""
