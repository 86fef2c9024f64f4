"""Draws the picture on the manual's first page: python tools/draw_gallery.py MOVIES_FOLDER"""

import sys
from pathlib import Path

from PIL import Image

import cellmotion as cm
from cellmotion.plots.video import Overlay

MOVIES, HEIGHT = ("keratinocytes", "keratinocytes_phase", "stem_cells"), 480

pictures = []
for name in MOVIES:
    movie = cm.open_movie(Path(sys.argv[1]) / name)
    picture = Overlay(cm.link(cm.detect(movie), images=movie), movie, 2 * HEIGHT).picture(movie.frames[-1])
    pictures.append(picture.resize((picture.width * HEIGHT // picture.height, HEIGHT), Image.Resampling.LANCZOS))
gallery, left = Image.new("RGB", (sum(one.width for one in pictures), HEIGHT)), 0
for picture in pictures:
    gallery.paste(picture, (left, 0))
    left += picture.width
gallery.save(Path(__file__).parents[1] / "docs/pictures/gallery.jpg", quality=88)
