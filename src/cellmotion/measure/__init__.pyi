from .frame import cells as cells
