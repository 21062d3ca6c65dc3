"""Spreading independent tasks over local cores or a Dask cluster, with progress and resumption."""

import os
import pickle
import shutil
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..export.files import write_file
from .output import Command, progress, remark

if TYPE_CHECKING:
    from collections.abc import Generator

    from distributed import Client

Task = Callable[[Any], Any]
Map = Callable[[Task, Iterable[Any]], list[Any]]

# Results derive from health data, so those of a run that nobody resumed do not stay for ever.
KEPT_DAYS = 30
CONNECT_SECONDS = 10


def scheduler_option(command: Command) -> Command:
    """Adds `--scheduler` and `--jobs`, which arrive as the arguments `scheduler` and `jobs`."""
    click.option(
        "--jobs",
        type=click.IntRange(min=1),
        envvar="INTERICTAL_JOBS",
        help="Local processes.  [default: one for each core]",
    )(command)
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        envvar="INTERICTAL_SCHEDULER",
        help="Send the work, and its data, to this Dask scheduler instead of local cores.",
    )(command)
    return command


@contextmanager
def task_map(description: str, scheduler: str | None = None, jobs: int | None = None) -> Iterator[Map]:
    """A function like `map`: `(function, items)` gives the list of results, in order.

    `function` is a module-level function, or a `partial` of one that holds the data that all tasks share.
    Its result must depend on its arguments alone, seeds included: each result is saved as it arrives, and
    the same call after an interruption computes only the rest. Saved results go when the block succeeds.
    """
    folders: list[Path] = []
    with ExitStack() as stack:
        if scheduler:
            spread = partial(_on_cluster, stack.enter_context(_connect(scheduler)))
        else:
            spread = partial(_on_cores, jobs)

        def run(function: Task, items: Iterable[Any]) -> list[Any]:
            items = list(items)
            folder = _folder_for(function, items)
            results = _saved(folder) if folder else {}
            if results and folder not in folders:
                remark(f"Resuming: {len(results):,} of {len(items):,} tasks are already done.")
            if folder:
                folders.append(folder)
            left = {index: item for index, item in enumerate(items) if index not in results}
            with progress(description) as show, closing(spread(function, left)) as finished:
                show(len(results), len(items))
                for index, result in finished:
                    results[index] = result
                    if folder:
                        write_file(folder / f"{index}.pickle", pickle.dumps(result))
                    show(len(results), len(items))
            return [results[index] for index in range(len(items))]

        yield run
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _folder_for(function: Task, items: list[Any]) -> Path | None:
    """A private folder named after everything that decides the results."""
    from importlib.metadata import version

    import joblib

    versions = [version(name) for name in ("interictal", "numpy", "scipy", "scikit-learn")]
    key = joblib.hash((versions, function, items), "sha1")
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "interictal" / "tasks"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in root.iterdir():
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                    shutil.rmtree(old, ignore_errors=True)
        folder = root / str(key)
        folder.mkdir(exist_ok=True)
    except OSError as error:
        remark(f"This run cannot be resumed if it is interrupted: {error}")
        return None
    return folder


def _saved(folder: Path) -> dict[int, Any]:
    return {int(path.stem): pickle.loads(path.read_bytes()) for path in folder.glob("[0-9]*.pickle")}


def _call(function: Task, index: int, item: Any) -> tuple[int, Any]:
    from threadpoolctl import threadpool_limits

    # The number of BLAS threads changes the order of sums, and so the last digits.
    with threadpool_limits(1):
        return index, function(item)


def _on_cores(jobs: int | None, function: Task, items: dict[int, Any]) -> "Generator[Any]":
    from joblib import Parallel, cpu_count, delayed

    processes = 1 if len(items) < 2 else jobs or cpu_count()
    yield from Parallel(processes, return_as="generator_unordered")(
        delayed(_call)(function, index, item) for index, item in items.items()
    )


def _connect(address: str) -> "Client":
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise click.ClickException(f"No Dask scheduler answers at {address}: {error}") from error
    if not client.nthreads():
        remark(f"The scheduler at {address} has no workers yet. Waiting for some.")
    return client


def _on_cluster(client: "Client", function: Task, items: dict[int, Any]) -> "Generator[Any]":
    from distributed import KilledWorker, as_completed

    if not items:
        return
    name = f"interictal-{uuid.uuid4().hex}"
    with warnings.catch_warnings():
        # Dask advises scattering, but scattered data dies with its workers; a task's can be sent again.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(pickle.loads, pickle.dumps(function), key=name)
        futures = [
            client.submit(_call_pickled, shared, index, pickle.dumps(item), key=(name, index))
            for index, item in items.items()
        ]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except KilledWorker as error:
        raise click.ClickException(
            "One task ended several Dask workers in a row; they may be short of memory. "
            "The same command resumes the run."
        ) from error
    finally:
        client.cancel([shared, *futures])


def _call_pickled(function: Task, index: int, item: bytes) -> tuple[int, Any]:
    # Dask would take an item that is a tuple or a list for a task of its own, and rebuild it.
    return _call(function, index, pickle.loads(item))
