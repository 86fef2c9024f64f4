"""Teaching the U-Net a new microscope from clicks."""
