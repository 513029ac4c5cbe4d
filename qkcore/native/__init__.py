"""qkcore's own simulator."""

import lazy_loader

# Listing the backends imports this package for its plugin module, which should not load the engine.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
