"""How many threads a job deserves."""

from hornbeam.runtime.team import Team, count_threads

_STEPS_PER_THREAD = 1_000_000  # starting a thread and joining it takes about as long


def team_for(n_jobs: int | None, n_steps: float) -> Team:
    """A team for work of about `n_steps` nanoseconds on one core."""
    deserved = int(n_steps / _STEPS_PER_THREAD)
    return Team(min(count_threads(n_jobs), deserved) if deserved > 1 else 1)
