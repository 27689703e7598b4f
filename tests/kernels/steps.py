"""Each of the kernels' steps on its own."""

from dataclasses import dataclass, replace

import numpy as np

from minddata.engine.backends.compiled import Compiled
from minddata.kernels.program import Program, address, result_array


@dataclass
class Jpeg:
    data: np.ndarray
    height: int
    width: int
    orientation: int
    reduction: int = 1

    def reduced(self, factor):
        return replace(self, height=-(-self.height // factor), width=-(-self.width // factor), reduction=factor)

    def read(self, top, left, height, width):
        """None if the kernel declines."""
        program, out = Program(), result_array(height, width, 3)
        program.decode(address(self.data), len(self.data), self.reduction, (top, left, height, width), address(out))
        return None if program.run() else out


def open_jpeg(data):
    file = Compiled().probe(data)
    return Jpeg(data, file.height, file.width, file.orientation) if file.height else None


def resize_window(source, source_top, source_left, height, width, new_height, new_width, *window_and_method):
    *window, method = window_and_method
    program, out = Program(), result_array(*window[2:], source.shape[2])
    program.pixels(source)
    program.resize(method, (source_top, source_left), (height, width), (new_height, new_width), window, address(out))
    assert program.run() == []
    return out


def paint(source, window, flips, table, channels_first, out, corner, fill=None):
    program, (height, width, channels) = Program(), np.roll(out.shape, -channels_first).tolist()
    layout = height, width, channels, out.itemsize, channels_first
    program.pixels(source)
    program.paint(window, *flips, address(table), 0 if fill is None else address(fill), address(out), layout, *corner)
    program.run()
