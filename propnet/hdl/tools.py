"""Runs other people's programs."""

import re
import subprocess
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from propnet.errors import Error

_LINES_QUOTED = 8
_ERROR = re.compile(r"\bERROR:|^%Error|\berror:")


class ToolError(Error):
    """A program that the work needs is missing, or has failed."""


def run(command: Sequence[str], folder: Path, on_line: Callable[[str], None] = lambda line: None) -> None:
    """Raises `ToolError`, with its errors or its last lines, if it fails."""
    name, last_lines = Path(command[0]).name, deque[str](maxlen=_LINES_QUOTED)
    errors = deque[str](maxlen=_LINES_QUOTED)
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise ToolError(f"cannot run {name}: {error.strerror}; install it again") from None
    with process:
        try:
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                last_lines.append(line)
                if _ERROR.search(line):
                    errors.append(line)
                on_line(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise ToolError(
            "\n  ".join([f"{name} failed with status {process.returncode}:", *(errors or last_lines)])
        )
