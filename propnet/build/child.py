"""Run a generator in a process of its own, which is held to a budget and gives its memory back.

`multiprocessing` would import the user's main module again, or fork a process that has threads.
"""

import contextlib
import gc
import numbers
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypeVar

from propnet.errors import ArgumentError, Error, LimitError

if TYPE_CHECKING:
    import psutil

_BOOT = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_WATCH_SECONDS = 0.02

_Item = TypeVar("_Item")


SECONDS, MEGABYTES = 300, 3000


@dataclass(frozen=True)
class BuildBudget:
    """Seconds by the clock, and the resident memory of the building process. Either may be infinite."""

    seconds: float = SECONDS
    megabytes: float = MEGABYTES

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, numbers.Real) or not float(value) > 0:
                raise ArgumentError(f"build_{name} must be a positive number, not {value!r}")

    def passed(self, seconds: float, megabytes: float) -> str | None:
        """Which part a stage that has taken this much has passed, if any, and how to raise it."""
        if megabytes > self.megabytes:
            return f"its budget of {self.megabytes:,g} MB (build_megabytes, or --build-megabytes)"
        if seconds > self.seconds:
            return f"its budget of {self.seconds:,g} s (build_seconds, or --build-seconds)"
        return None


class Child(Generic[_Item]):
    """Iterate over it for what the generator yields. Past the budget, that raises `LimitError`."""

    def __init__(
        self, budget: BuildBudget, activity: str, generator: Callable[..., Iterator[_Item]], *arguments: Any
    ) -> None:
        self.cpu_seconds = 0.0  # as the watchdog last saw them
        self.begin(activity)
        self._overrun: LimitError | None = None
        self._parent = os.getpid()
        self._worker: psutil.Process | None = None
        self._request = pickle.dumps((generator, arguments))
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
        threading.Thread(target=self._watch, args=(budget,), name="propnet watchdog", daemon=True).start()

    def begin(self, activity: str) -> None:
        """The budget's seconds start again, for work that an error will call by these words."""
        self._activity, self._since = activity, time.monotonic()

    def __iter__(self) -> Iterator[_Item]:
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
            raise self._overrun or Error(
                f"the build process ended early, with status {process.wait()}; is memory short?"
            ) from None
        finally:
            self.stop()
            with contextlib.suppress(BrokenPipeError), process:
                pass  # closes the pipes, and waits

    def _watch(self, budget: BuildBudget) -> None:
        import psutil

        with contextlib.suppress(psutil.Error):
            started = psutil.Process(self._process.pid)
            while True:
                time.sleep(_WATCH_SECONDS)
                process = self._worker or started
                seconds, resident_bytes = sum(process.cpu_times()[:2]), process.memory_info().rss
                if self._process.returncode is not None:
                    return
                self.cpu_seconds = seconds
                if passed := budget.passed(time.monotonic() - self._since, resident_bytes / 2**20):
                    self._overrun = LimitError(f"{self._activity} passed {passed}")
                    return self.stop()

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
    generator, arguments = pickle.load(from_parent)
    threading.Thread(target=_exit_with_parent, args=(from_parent,), daemon=True).start()
    try:
        for message in generator(*arguments):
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
