"""Each of the kernels' steps on its own."""

from dataclasses import dataclass, replace

import numpy as np

from minddata.engine.backends.compiled import Compiled
from minddata.kernels.compiler.native import address
from minddata.kernels.program import Program


@dataclass
class Jpeg:
    data: np.ndarray
    height: int
    width: int
    orientation: int
    reduction: int = 1
    seek_index: np.ndarray | None = None

    def reduced(self, factor):
        return replace(self, height=-(-self.height // factor), width=-(-self.width // factor), reduction=factor)

    def read(self, top, left, height, width):
        """None if the kernel declines."""
        program = Program()
        program.decode(address(self.data), len(self.data), self.reduction, (top, left, height, width))
        out = write_out(program, height, width, 3)
        return None if program.run(self.seek_index) else out


def open_jpeg(data, seek_index=None):
    file = Compiled().probe(data)
    return Jpeg(data, file.height, file.width, file.orientation, 1, seek_index) if file.height else None


def write_out(program, *shape):
    out = np.zeros(shape, np.uint8)
    program.paint((False, False), 0, 0, address(out), (*shape, 1, False))
    return out


def result_of(source, shape, write_steps):
    """What the steps make of these pixels."""
    program = Program()
    program.pixels(source, (0, 0, *source.shape[:2]))
    write_steps(program)
    out = write_out(program, *shape)
    assert program.run() == []
    return out


def resize_window(source, source_top, source_left, height, width, new_height, new_width, *window_and_method):
    *window, method = window_and_method
    geometry = (source_top, source_left), (height, width), (new_height, new_width), window
    return result_of(source, (*window[2:], source.shape[2]), lambda program: program.resize(method, *geometry))


def paint(source, window, flips, table, channels_first, out, corner, fill=None, streams=False):
    program, (height, width, channels) = Program(), np.roll(out.shape, -channels_first).tolist()
    layout = height, width, channels, out.itemsize, channels_first
    program.pixels(source, window)
    program.paint(flips, address(table), 0 if fill is None else address(fill), address(out), layout, corner, streams)
    program.run()
