"""A simulation behind a pseudo-terminal, where a driver takes it for a board."""

import contextlib
import os
import select
import threading
from typing import Self

from propnet.hdl.tools import ToolError
from propnet.sim.simulators import Simulation

_CYCLES_AT_A_TIME = 1024
# The accelerator is not `busy` for an `IDENTIFY`, so it takes a silent round to know that it is done.
_QUIET_ROUNDS = 2
_NAP_SECONDS = 0.05


class VirtualBoard:
    """`port` is the terminal's path. Closing it is like pulling the plug."""

    def __init__(self, simulation: Simulation) -> None:
        if not hasattr(os, "openpty"):
            raise ToolError("a virtual board needs pseudo-terminals, which this system lacks; use WSL")
        import tty

        self._simulation = simulation
        # The far end stays open here too, so that drivers may come and go.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="virtual board", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Until it is closed, or Ctrl-C."""
        self._closing.wait()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _serve(self) -> None:
        quiet_rounds = 0
        try:
            while not self._closing.is_set():
                nap = _NAP_SECONDS if quiet_rounds >= _QUIET_ROUNDS else 0
                if select.select([self._near], [], [], nap)[0]:
                    with contextlib.suppress(BlockingIOError):  # a driver has just flushed the port
                        self._simulation.send(os.read(self._near, 4096))
                elif nap:
                    continue
                received = self._simulation.run(_CYCLES_AT_A_TIME)
                # Like a real line, this one drops what nobody reads.
                with contextlib.suppress(BlockingIOError):
                    os.write(self._near, received)
                quiet_rounds = quiet_rounds + 1 if self._simulation.is_quiet and not received else 0
        finally:
            self._closing.set()
            os.close(self._near)
            os.close(self._far)
