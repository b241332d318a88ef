"""Distributed multinomial regression."""

from rstyle.models.dmr.fit import dmr
from rstyle.models.dmr.result import DmrFit

__all__ = ["DmrFit", "dmr"]
