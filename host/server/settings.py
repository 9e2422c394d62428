"""How the server plays."""

from dataclasses import dataclass

from host.players.specs import PlayerSpec
from propnet.build.child import MEGABYTES, SECONDS
from propnet.playouts import DEPTH_LIMIT


@dataclass(frozen=True)
class ServerSettings:
    player: PlayerSpec
    name: str = "propnet"
    margin: float = 0.5
    """Seconds of each play clock that the search leaves for the reply's way back."""
    patience: float = 30.0
    """Seconds, beyond both clocks, after which a silent manager is taken to have gone."""
    ponder: bool = True
    seed: int | None = None
    depth_limit: int = DEPTH_LIMIT
    engine: str = "auto"
    build_seconds: float = SECONDS
    build_megabytes: float = MEGABYTES
