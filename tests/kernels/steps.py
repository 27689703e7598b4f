"""Each of the kernels' steps on its own."""

from dataclasses import dataclass, replace

import numpy as np

from minddata.core.ops import NO_DRAWS, apply_all
from minddata.engine.backends.compiled import Compiled
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.planner import Planner
from minddata.engine.plan.values import to_array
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


def _canvas_after(image, ops):
    """None if one of the ops has run plain."""
    (planner := Planner((image,), Compiled())).run(ops, NO_DRAWS)
    return canvas if type(canvas := planner.values[0]) is Canvas and canvas.innermost().source is image else None


def is_fused(image, *ops):
    return _canvas_after(image, ops) is not None


def assert_fused_and_equal(image, rules, *ops):
    (image,) = apply_all(rules, (image,))
    assert (canvas := _canvas_after(image, ops)), (image.shape, ops)
    assert np.array_equal(to_array(canvas), apply_all(ops, (image,))[0]), (image.shape, ops)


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
