"""How each kind of mixture is trained. `docs/mixture.md` says what the parts are worth."""

from dataclasses import dataclass, replace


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
_FRIENDLY = 4.0


def recipes_for(is_linear: bool, is_regression: bool, n_experts: int, top_k: int) -> list[Recipe]:
    """Those to try. Linear experts are cheap enough to be fitted in two ways."""
    usual = LINES if is_linear else NETWORKS
    if n_experts == 1:
        return [usual]
    if top_k == 1:
        usual = replace(usual, tolerance=_FRIENDLY)
    return [usual, PIECES] if is_linear and is_regression else [usual]
