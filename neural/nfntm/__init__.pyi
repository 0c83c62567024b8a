from .estimator import NFNTM

__all__ = ["NFNTM"]
