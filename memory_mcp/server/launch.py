"""Starts the server with nothing but the protocol on standard output."""

import gc
import sys
from contextlib import redirect_stdout


def main() -> None:
    # Collecting garbage among the SDK's imports finds none and costs a tenth of the start-up.
    gc.disable()
    with redirect_stdout(sys.stderr):  # A dependency may print as it loads.
        from memory_mcp.server import app
    gc.freeze()
    gc.enable()
    app.serve()
