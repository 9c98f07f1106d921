"""A cluster's traits, in words."""

import math

from hornbeam.cluster.profile import Trait
from hornbeam.data.kinds import Kind
from hornbeam.data.phrases import figure, moment

_DAY = 24 * 60 * 60
_ROUNDING = 1e-9  # a mean this small, beside its step from the overall one, is a 0


def means_of(trait: Trait, digits: int = 5) -> tuple[str, str]:
    """In the cluster and overall, with the digits that tell them apart."""
    step = abs(trait.mean - trait.overall)
    means = [each if abs(each) > _ROUNDING * step else 0.0 for each in (trait.mean, trait.overall)]
    if trait.kind in (Kind.CATEGORY, Kind.BOOLEAN):
        own, overall = (f"{each:.0%}" for each in means)
    elif trait.kind is Kind.DATE:
        own, overall = (moment(each, with_time=step <= 2 * _DAY) for each in means)
    elif step > 10.0 ** (2 - digits) * abs(trait.overall):
        own, overall = (figure(each, digits) for each in means)
    else:
        needed = digits - 1 + math.ceil(math.log10(abs(trait.overall) / step)) if step else digits
        own, overall = (figure(each, min(needed, 15)) for each in means)
    return own, overall


def describe(trait: Trait) -> str:
    own, overall = means_of(trait)
    if trait.kind in (Kind.CATEGORY, Kind.BOOLEAN):
        level = "true" if trait.level is None else repr(trait.level)
        return f"{trait.column} is {level} in {own}, against {overall} overall"
    return f"{trait.column} averages {own}, against {overall} overall"
