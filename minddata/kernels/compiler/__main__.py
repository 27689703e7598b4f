"""A program that writes the code of the named kernels to its output, or why it cannot. It ends with its input."""

import os
import pickle
import sys
import threading

from minddata.kernels.compiler.native import Kernel


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> int:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # For whatever a library prints.
    with output:
        try:
            output.write(pickle.dumps([kernel.stored() or kernel.compile() for kernel in map(Kernel, sys.argv[1:])]))
        except Exception as error:
            output.write(str(error).encode())
            return 1
    return 0


if __name__ == "__main__":
    os._exit(main())
