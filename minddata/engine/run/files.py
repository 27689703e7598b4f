"""Runs fetched files through a chain as one block, for callers that want separate rows and not a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.tensor import mark
from minddata.core.types import Array
from minddata.engine.buffers import Buffers
from minddata.engine.plan.canvas import BLOCK_ORIENTATIONS, Canvas, Encoded
from minddata.engine.run.chain import Chain
from minddata.engine.run.rows import BLOCK_TRIES
from minddata.engine.runtime import Runtime

MAX_BLOCK_BYTES = 32 << 20


class FileBlocks:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._buffers = Buffers()
        self._tries_left = 0 if chain.has_user_code else BLOCK_TRIES

    def results(self, files: Sequence[Any], keys: Sequence[int], runtime: Runtime) -> dict[int, Array]:
        """The results, keyed by the index into `files`. The caller must run the files without a result one by one."""
        places = [place for place, file in enumerate(files) if _fits_a_block(file)]
        if not (self._tries_left > 0 and runtime.backend and len(places) >= runtime.backend.least_block):
            return {}
        taken = [files[place] for place in places]
        numbers = np.array([(x.address, x.start, x.size, x.height, x.width, x.orientation) for x in taken])
        block = Encoded(taken[0].memory, *numbers.T)
        canvas = self._chain.run_block(block, np.array(keys, np.uint64)[places], runtime)
        spec: Any = isinstance(canvas, Canvas) and canvas.common_spec()
        if not (isinstance(canvas, Canvas) and spec) or spec.nbytes * len(places) > MAX_BLOCK_BYTES:
            self._tries_left -= 1
            return {}
        self._tries_left = BLOCK_TRIES
        rows = (runtime.lender or self._buffers).empty((len(places), *spec.shape), spec.dtype)
        declined = canvas.backend.paint([(canvas, rows, np.arange(len(places)))])
        return {place: mark(rows[row], spec) for row, place in enumerate(places) if row not in declined}


def _fits_a_block(file: Any) -> bool:
    return type(file) is Encoded and file.height > 0 and file.orientation in BLOCK_ORIENTATIONS
