"""The one U-Net: its input, definition, training, model file and tiled inference."""
