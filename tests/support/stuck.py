"""Work for a child process that never ends."""

import os
import time

from propnet.build.stages import make


def stuck(source, ready, keys, stage, mishap):
    """Make the stages before `stage`, and then do what `mishap` says for ever."""
    yield from make(source, ready, {each: keys[each] for each in list(keys)[: list(keys).index(stage)]})
    hoard = []
    while mishap != "dies":
        if mishap == "grows":
            hoard.append(b"x" * 2**23)
        time.sleep(0.005)
    os._exit(9)
