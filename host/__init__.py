"""Search, players, matches and learning, on top of `propnet`. The stub beside this lists the API."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # so that importing is instant
