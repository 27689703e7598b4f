"""A program that compiles the named kernels, and writes their pickled code, or an error's text, to standard output.

It exits when its standard input closes, so that it does not outlive its parent.
"""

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
    os.dup2(2, 1)  # Send whatever a library prints to standard error, where it cannot corrupt the pickle.
    with output:
        try:
            output.write(pickle.dumps([kernel.stored() or kernel.compile() for kernel in map(Kernel, sys.argv[1:])]))
        except Exception as error:
            output.write(str(error).encode())
            return 1
    return 0


if __name__ == "__main__":
    os._exit(main())
