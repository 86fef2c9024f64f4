"""Tables of points or tracks: one reader, and a short description of each dialect."""
