"""Long work announces its steps here; whoever started it decides whether they are shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float, float | None], None]
"""Called with the stage's name, the steps done, and the steps in all when that is known."""

_listener: ContextVar[Listener | None] = ContextVar("fairbound_progress", default=None)


def announce(stage: str, done: float = 0, total: float | None = None) -> None:
    """Tell the current listener, if there is one, how far the work has come."""
    if (listener := _listener.get()) is not None:
        listener(stage, done, total)


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[None]:
    """Draw the steps announced inside the block as a bar on standard error."""
    if not enabled or _listener.get() is not None:
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    live = console.is_interactive or console.is_jupyter
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not live) as bar:
        stages: list[str] = []

        def draw(stage: str, done: float, total: float | None) -> None:
            if stages[-1:] != [stage]:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=total)
                if not live and stage not in stages:  # a log gets one line a stage
                    console.print(f"{stage}...", markup=False, highlight=False)
                stages.append(stage)
            bar.update(bar.task_ids[0], completed=done, total=total)

        token = _listener.set(draw)
        try:
            yield
        finally:
            _listener.reset(token)
