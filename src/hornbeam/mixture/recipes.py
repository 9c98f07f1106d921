"""How each kind of mixture is trained."""

from dataclasses import dataclass, replace

from hornbeam.mixture.settings import Settings


@dataclass(frozen=True)
class Recipe:
    rate: float  # unless the user sets one
    gate_speed: float  # the gate's rate, in the experts' rates
    decay: float  # the share of each weight that an epoch takes away, at the first rate
    pull: float  # toward the mean expert in an epoch, while the target is all noise
    # If above 0 the experts are rivals, and take so many times the mean squared error for noise.
    tolerance: float = 0.0
    starts_from_regions: bool = False  # rather than from a random gate


NETWORKS = Recipe(rate=0.016, gate_speed=0.3, decay=0.12, pull=6.0)
# A linear expert cannot bend, so the gate must, and quickly.
LINES = Recipe(rate=0.02, gate_speed=3.0, decay=0.0, pull=1.0, starts_from_regions=True)
# For a target that really is made of linear pieces. On others, keen rivals part the noise.
PIECES = replace(LINES, rate=0.05, gate_speed=6.0, pull=0.0, tolerance=0.3)
_MILD_RIVALRY = 4.0


def recipes_for(settings: Settings, is_regression: bool) -> list[Recipe]:
    """Those to try. Linear experts are cheap enough to be fitted in two ways."""
    usual = NETWORKS if settings.hidden else LINES
    if settings.n_experts == 1:
        return [usual]
    if settings.top_k == 1:
        usual = replace(usual, tolerance=_MILD_RIVALRY)
    return [usual, PIECES] if is_regression and not settings.hidden else [usual]
