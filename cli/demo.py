import shlex
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..schema.errors import InputError
from .options import FOLDER
from .output import print_table, progress, remark

if TYPE_CHECKING:
    import httpx

_MARKER = "simulated-demo.txt"
_SHOWN = 8


@click.command()
@click.option(
    "--out", type=FOLDER, default="demo", help="For the data directory and the bundle. It is made anew."
)
@click.option("--people", default=40, type=click.IntRange(20, 2000), help="Simulated people.")
@click.option("--days", default=240, type=click.IntRange(30, 3650), help="Days in each diary.")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: a free one]")
@click.option("--wait/--no-wait", default=None, help="Keep serving until Ctrl-C.  [default: on a terminal]")
@click.pass_context
def demo(
    context: click.Context, out: Path, people: int, days: int, port: int | None, wait: bool | None
) -> None:
    """Start a server, sync simulated people to it, train, show today's scores and export the model."""
    import httpx
    import polars as pl

    from ..server import webruntime
    from ..server.launch import free_port, running
    from ..server.service import Service
    from ..server.store import tokens
    from .exports import onnx
    from .train import train

    data, port = _fresh(out) / "data", port or free_port()
    with Service(data, create=True) as service:
        admin = service.db.write(tokens.add_admin, "demo", service.now())
    _step("Starting the server")
    with (
        _interruptible(),
        (out / "server.log").open("wb") as log,
        running(data, port=port, log=log) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        _step(f"Syncing {people} simulated diaries of {days} days to {server.url}")
        phones = _sync_cohort(http, admin, people, days)

        _step("Training on them")
        context.invoke(train, data=data, form="table")

        _step("Today's scores for simulated people. A score is an estimate, not a diagnosis")
        rows = [{"person": name, **_today(http, token)} for name, token in list(phones.items())[:_SHOWN]]
        print_table(pl.DataFrame(rows))

        _step("Exporting the ONNX bundle")
        context.invoke(onnx, data=data, out=out / "bundle")
        try:
            webruntime.install(data)
        except webruntime.RuntimeUnavailable as error:
            remark(str(error))

        wait = sys.stdout.isatty() if wait is None else wait
        if wait:
            _step("Serving until Ctrl-C. Open a simulated person's diary:")
        else:
            serve = shlex.join([sys.argv[0], "serve", "--data", str(data), "--port", str(port)])
            _step(f"To open a simulated person's diary, run `{serve}` and visit:")
        click.echo(
            _call(http, "POST", "/v1/admin/pairings", admin, json={"name": next(iter(phones))})["link"]
        )
        if wait:
            with suppress(KeyboardInterrupt):
                server.process.wait()


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C, a closed terminal and `kill` all unwind the block, so that the server stops with the demo.

    SIGINT is set again because Polars, once imported, lets a wait for a process sleep through it.
    """
    before = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _step(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _fresh(out: Path) -> Path:
    if out.exists() and any(out.iterdir()):
        if not (out / _MARKER).exists():
            raise InputError(f"{out} holds other files. Give --out a new folder.")
        _require_simulated(out / "data")
        # The browser runtime stays: it is a large download.
        for path in (out / "data").glob("interictal.db*"):
            path.unlink()
        shutil.rmtree(out / "bundle", ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).write_text("Everyone here is simulated. `interictal demo` replaces this folder's data.\n")
    return out


def _require_simulated(data: Path) -> None:
    """Someone may have tried a diary of their own here."""
    from ..server.service import Service
    from ..server.store import database, models

    if (data / database.FILE).exists():
        with Service(data) as service:
            if service.db.read(models.has_real_people):
                raise InputError(f"{data} now holds real people. Give --out a new folder.")


def _call(http: "httpx.Client", method: str, path: str, token: str, **arguments: Any) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {token}"}
    return http.request(method, path, headers=headers, **arguments).raise_for_status().json()


def _sync_cohort(http: "httpx.Client", admin: str, people: int, days: int) -> dict[str, str]:
    """Pair a phone for each person and push their diary up to yesterday. Returns the phones' tokens."""
    import time

    import msgspec

    from ..models.simulate import Scenario, entries_of, simulate
    from ..schema.days import local_day

    scenario = Scenario(surprisal_effect=0.25, stress_effect=0.5, menstrual_effect=0.9)
    cohort = simulate(people, days, scenario, start=local_day(time.time(), "UTC") - days)
    phones = {}
    with progress("Syncing") as show:
        for diary in (person.diary for person in cohort):
            new = {"name": diary.person, "simulated": True, "train_consent": True}
            code = _call(http, "POST", "/v1/admin/people", admin, json=new)["code"]
            token = phones[diary.person] = _call(http, "POST", "/v1/pair", admin, json={"code": code})[
                "token"
            ]
            changes = {"entries": {"created": list(entries_of(diary))}}
            _call(http, "POST", "/v1/sync", token, content=msgspec.json.encode(changes))
            show(len(phones), people)
    return phones


def _today(http: "httpx.Client", token: str) -> dict[str, str]:
    import json

    forecast = _call(http, "GET", "/v1/state", token)["forecast"]
    return {
        "risk": "{risk:.0%} ({low:.0%} to {high:.0%})".format(**forecast),
        "usual": f"{forecast['usual_rate']:.0%}",
        "main reason": json.loads(forecast["reasons"])[0]["text"],
    }
