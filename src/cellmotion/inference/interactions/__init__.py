"""How cells act on each other, measured without a model."""
