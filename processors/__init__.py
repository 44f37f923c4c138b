"""Files and machines for the anomaly finder: layouts, coffea processors and commands."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
