"""A game in the form that can be stored, or sent to another process."""

from __future__ import annotations

from dataclasses import dataclass

import propnet
from propnet.build.budget import MEGABYTES, SECONDS


@dataclass(frozen=True)
class Sheet:
    name: str
    text: str
    engine: str = "auto"
    build_seconds: float = SECONDS
    build_megabytes: float = MEGABYTES

    def load(self) -> propnet.Game:
        return propnet.loads(
            self.text,
            name=self.name,
            engine=self.engine,
            build_seconds=self.build_seconds,
            build_megabytes=self.build_megabytes,
        )
