"""Makes any sheet slow to build, for exactly as long as a test wants."""

import threading

from propnet.build.child import Child
from propnet.build.stages import PHASED
from propnet.engines import auto


def hold_builds(monkeypatch, tmp_path):
    """Return the event that lets the next build go on. `auto` does not wait, and the cache is empty."""
    release, held = threading.Event(), []

    class HeldChild(Child):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            held.append(self)

        def __iter__(self):
            if self is held[0]:
                release.wait()
            return super().__iter__()

    monkeypatch.setenv("PROPNET_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setattr("propnet.build.build.Child", HeldChild)
    monkeypatch.setattr(auto, "_BEFORE_PREPARING_LOGIC", 0)
    monkeypatch.setattr(auto, "_FOR_GROUNDING", 0)
    return release


def finish_building(game):
    """Wait for all that the move to the propnet needs, without making the move."""
    game._engines.build.has_ended(PHASED, within=200)
