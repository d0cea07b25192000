"""A small copy of the figures' font.

Matplotlib cuts the font down anew for every PDF, which with all of DejaVu Sans takes longer than drawing the figure.
"""

import atexit
import logging
import shutil
import tempfile
from functools import cache
from pathlib import Path

WHOLE_FONT = "DejaVu Sans"
_SMALL = "DejaVu Sans Latin"
_CHARACTERS = "".join(map(chr, range(32, 127))) + "−–…×"


@cache
def small_font() -> str:
    """Make the copy, tell matplotlib of it, and return its name. ``WHOLE_FONT`` has the characters that it lacks."""
    import matplotlib
    from fontTools import subset
    from matplotlib import font_manager

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    options = subset.Options(glyph_names=True, recommended_glyphs=True, legacy_kern=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(text=_CHARACTERS)
    folder = tempfile.mkdtemp(prefix="htkwrap-font-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = str(Path(folder, "small.ttf"))
    with subset.load_font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")), options) as font:
        cutter.subset(font)
        subset.save_font(font, path, options)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=path, name=_SMALL, weight=400, size="scalable")
    )
    return _SMALL
