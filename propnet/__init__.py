"""A fast reasoner for the Game Description Language. Start with `load`. The stub lists the API."""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # so that importing is instant
