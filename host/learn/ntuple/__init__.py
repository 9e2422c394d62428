"""An n-tuple network over the fluents, trained by temporal differences."""
