"""The process that calls the C: `child.py LIBRARY ROWS FUNCTION:BYTES...`.

Rows come on standard input, and each function's results go to standard output in turn.
It is run as a script and imports nothing but cffi, so that it starts quickly.
"""

import sys

from cffi import FFI

_GUARD = b"\xa5" * 64


def main(path: str, rows: str, *jobs: str) -> None:
    ffi = FFI()
    x = ffi.from_buffer(sys.stdin.buffer.read())
    functions = [job.split(":") for job in jobs]
    ffi.cdef("".join(f"int {name}(const void *, void *, size_t);" for name, _ in functions))
    try:
        library = ffi.dlopen(path)
    except OSError as error:
        sys.exit(str(error))
    for name, size in functions:
        # Not zeros, which would pass for a result that the function forgot to write.
        out = bytearray(b"\x7f") * int(size) + _GUARD
        getattr(library, name)(x, ffi.from_buffer(out), int(rows))
        if not out.endswith(_GUARD):
            sys.exit("it wrote past the end of its results")
        sys.stdout.buffer.write(out[: int(size)])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
