"""The base of fits that are always classifiers."""

from dataclasses import dataclass

from rstyle.design.responses import Classes
from rstyle.fits.fit import Fit


@dataclass(frozen=True, repr=False, eq=False)
class Classifier(Fit):
    @property
    def classes(self) -> Classes:
        assert self.record.classes is not None
        return self.record.classes
