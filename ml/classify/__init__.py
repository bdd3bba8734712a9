"""Will this run end in collapse? The classifiers, and their scores beside the baselines and the ceiling."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
