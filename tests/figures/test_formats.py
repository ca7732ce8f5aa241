import io

import numpy as np
import pytest
from PIL import Image

from rlreport.figures import formats, sheet


@pytest.mark.parametrize(("n_colours", "mode"), [(3, "P"), (20, "P"), (1000, "RGB")])
def test_a_png_has_a_palette_only_if_that_keeps_its_colours(tmp_path, n_colours, mode):
    figure = sheet.new(100, 100)
    colours = np.random.default_rng(0).random((n_colours, 1, 3))
    figure.add_subplot().imshow(colours, aspect="auto", interpolation="nearest")
    figure.set_figheight(5)
    png = formats.save(figure, formats.slim_font(tmp_path), ["png"])["png"]
    image, drawn = Image.open(io.BytesIO(png)), np.asarray(figure.canvas.buffer_rgba())[..., :3]
    saved = np.asarray(image.convert("RGB"), int)
    assert image.mode == mode
    assert abs(saved - drawn).max() <= 7
    assert saved[0, 0].tolist() == [255, 255, 255]
