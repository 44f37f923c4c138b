"""Find jets that are none of the standard objects. This package is the physics on arrays."""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
