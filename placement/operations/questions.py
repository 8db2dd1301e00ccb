"""The watcher imports this module, and so learns of the questions that it is to answer."""

from placement.operations.cleanup import marked_pods
from placement.operations.fit_report import fit

__all__ = ["fit", "marked_pods"]
