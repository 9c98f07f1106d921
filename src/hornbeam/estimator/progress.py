"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(is_shown: bool, title: str, total: int | None) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with a remark after each step. `total` is None if not known."""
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
        yield lambda remark: bar.update(task, advance=1, description=remark)
