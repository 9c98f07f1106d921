"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hornbeam.ensemble.boosting import Round


@contextmanager
def progress_bar(
    is_shown: bool, title: str, total: int | None
) -> Iterator[Callable[[Round], None]]:
    """Gives a function to call after each round. `total` is None where it is not known."""
    if not is_shown:
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = title, progress.BarColumn(), progress.MofNCompleteColumn(), "{task.description}"
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=Console(stderr=True)
    ) as bar:
        task = bar.add_task("", total=total)

        def advance(latest: Round) -> None:
            losses = f"loss {latest.training_loss:.5g}"
            if latest.held_out_loss == latest.held_out_loss:
                losses += f", held out {latest.held_out_loss:.5g}"
            bar.update(task, advance=1, description=losses)

        yield advance
