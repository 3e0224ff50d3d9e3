import atexit
import gc

from fuzzc.cli import main


def run() -> None:
    """The command line as a process of its own."""
    # Imports make many objects and little garbage. Tracing them is a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main(prog_name="fuzzc")


if __name__ == "__main__":
    run()
