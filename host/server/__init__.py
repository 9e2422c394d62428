"""`propnet serve`: a player that answers a General Game Playing manager."""

from dataclasses import dataclass

from host.players.specs import LoadOptions, PlayerSpec
from propnet.playouts import DEPTH_LIMIT


@dataclass(frozen=True)
class ServerSettings(LoadOptions):
    player: PlayerSpec
    name: str = "propnet"
    margin: float = 0.5  # seconds of each play clock that the search leaves for the reply's way back
    patience: float = 30.0  # seconds, beyond both clocks, after which a silent manager is taken to have gone
    ponder: bool = True
    seed: int | None = None
    depth_limit: int = DEPTH_LIMIT
