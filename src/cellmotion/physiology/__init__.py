"""What cells do besides moving: they divide, and their reporters glow."""
