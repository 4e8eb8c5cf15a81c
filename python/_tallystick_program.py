"""The wheel's `tallystick` command. It is outside the package, whose import loads the engine."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "tallystick/bin/tallystick")
    os.environ.setdefault("TALLYSTICK_PYTHON", sys.executable)
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
