"""The blocks of a scorecard: its first page, its grid, each indicator and each profile."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
