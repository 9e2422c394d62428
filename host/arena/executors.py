"""Where matches are played: in processes of this machine, or on a Dask cluster."""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing.connection import Connection

from propnet import ArgumentError, Error

_SECONDS_TO_CONNECT = 10
_RESUME = "Finished matches are stored; run the same command again to resume"


@dataclass(frozen=True)
class Workers:
    executor: Executor
    jobs: int
    """How many matches to have under way."""


@contextlib.contextmanager
def local(jobs: int) -> Iterator[Workers]:
    """The workers, and so their players, end on leaving, or when this process is killed."""
    context = multiprocessing.get_context("spawn")  # a fork would inherit threads, and the store's lock
    watched, lifeline = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(jobs, context, _watch, (watched,))
    try:
        with watched, executor, contextlib.ExitStack() as on_failure:
            on_failure.callback(lifeline.close)  # leaving the executor would wait for the matches
            yield Workers(executor, jobs)
            on_failure.pop_all()
    except BrokenProcessPool:
        raise Error(f"a worker was killed; is memory short? {_RESUME}") from None
    finally:
        lifeline.close()


@contextlib.contextmanager
def cluster(scheduler: str, jobs: int | None) -> Iterator[Workers]:
    """By default, one match for each thread that the cluster has now."""
    try:
        import distributed
    except ImportError:
        raise ArgumentError("--scheduler needs Dask: install propnet with its extra, `.[dask]`") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a lost scheduler's traceback
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ArgumentError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not (jobs := jobs or sum(client.nthreads().values())):
            raise ArgumentError(f"the scheduler at {scheduler} has no workers; give --jobs to wait for some")
        try:
            yield Workers(client.get_executor(pure=False), jobs)
        except (CancelledError, distributed.KilledWorker, distributed.client.ClosedClientError):
            raise Error(f"the cluster at {scheduler} lost its scheduler or workers. {_RESUME}") from None
        except ImportError as error:
            raise Error(f"the workers of {scheduler} need this release of propnet: {error}") from None


def _watch(lifeline: Connection) -> None:
    def exit_when_it_closes() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    threading.Thread(target=exit_when_it_closes, daemon=True).start()
