"""Posteriors: one file each. A template of your own may use these, or subclass `Posterior`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
