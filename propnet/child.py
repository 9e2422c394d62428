"""Run a generator in a process of its own, which can be stopped at once and gives its memory back.

`multiprocessing` would import the user's main module again, or fork a process that has threads.
"""

import contextlib
import gc
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from propnet.errors import Error, LimitError

if TYPE_CHECKING:
    import psutil

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from propnet.child import serve; serve()"
_WATCH_SECONDS = 0.02


class Child:
    """Iterate over it for what the generator yields. `function` is named as `module:function`."""

    def __init__(self, function: str, *arguments: Any) -> None:
        self.cpu_seconds = 0.0  # as `watch` last saw them
        self._parent = os.getpid()
        self._worker: psutil.Process | None = None
        self._request = pickle.dumps((function, arguments))
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
            )
        except OSError as error:
            raise Error(f"cannot start {sys.executable} to build the game: {error.strerror}") from None

    def __iter__(self) -> Iterator[Any]:
        import psutil

        process = self._process
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(self._request)
            process.stdin.flush()
            # In a virtual environment on Windows, what we started is a launcher, and its child does the work.
            with contextlib.suppress(psutil.Error):
                self._worker = psutil.Process(pickle.load(process.stdout))
            while (message := pickle.load(process.stdout)) is not None:
                if isinstance(message, Exception):
                    raise message
                yield message
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise Error(
                f"the build process ended early, with status {process.wait()}; is memory short?"
            ) from None
        finally:
            self.stop()
            with contextlib.suppress(BrokenPipeError), process:
                pass  # closes the pipes, and waits

    def watch(self, fault: Callable[[float], str | None]) -> str | None:
        """Wait until the process ends, or `fault` has words for the megabytes that it holds."""
        import psutil

        with contextlib.suppress(psutil.Error):
            started = psutil.Process(self._process.pid)
            while True:
                time.sleep(_WATCH_SECONDS)
                process = self._worker or started
                seconds, resident_bytes = sum(process.cpu_times()[:2]), process.memory_info().rss
                if self._process.returncode is not None:
                    break
                self.cpu_seconds = seconds
                if words := fault(resident_bytes / 2**20):
                    return words
        return None

    def stop(self) -> None:
        if os.getpid() == self._parent:
            self._process.kill()
            if self._worker:
                import psutil

                with contextlib.suppress(psutil.Error):
                    self._worker.kill()


def take_stdin() -> BinaryIO:
    """Return the pipe that was the standard input, which is empty from here on.

    On Windows, loading NumPy looks at the standard input, and so hangs while another thread waits to read it.
    """
    pipe = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return open(pipe, "rb")


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    gc.disable()  # millions of small objects, few cycles, and a short life
    from_parent = take_stdin()
    _send(os.getpid())
    function, arguments = pickle.load(from_parent)
    threading.Thread(target=_exit_with_parent, args=(from_parent,), daemon=True).start()
    try:
        for message in pkgutil.resolve_name(function)(*arguments):
            _send(message)
        _send(None)
    except Error as error:
        _send(error)
    except MemoryError:
        _send(LimitError("the build ran out of memory"))
    except Exception:
        _send(RuntimeError(f"propnet failed while building; please report this:\n{traceback.format_exc()}"))
    os._exit(0)


def _send(message: Any) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _exit_with_parent(pipe: BinaryIO) -> None:
    os.read(pipe.fileno(), 1)
    os._exit(1)
