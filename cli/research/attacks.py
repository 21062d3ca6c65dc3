"""`interictal attacks`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..options import FILE, FOLDER
from ..output import Command, Format, format_options, print_json, print_table, remark
from ..reading import Reading, reading_options

if TYPE_CHECKING:
    from ...models.attacks import Method
    from ...models.attacks_summary import Summary
    from ...models.diary import Diary


def method_options(command: Command) -> Command:
    """Adds `--no-fill` and `--fill72`, for `chosen_method`, and `--definition`, for `defined_diaries`."""
    click.option(
        "--definition",
        type=click.Choice(["reported", "symptoms"]),
        default="reported",
        help="Of a migraine day. `symptoms`, for trials, ignores the person's own word.",
    )(command)
    click.option("--fill72", is_flag=True, help="Fill two clear days between migraine days too.")(command)
    click.option("--no-fill", is_flag=True, help="Let a single clear day end an attack.")(command)
    return command


def chosen_method(no_fill: bool, fill72: bool) -> "Method":
    if no_fill and fill72:
        raise click.UsageError("Give --no-fill or --fill72, not both.")
    return "raw" if no_fill else "fill72" if fill72 else "fill48"


def defined_diaries(file: Path, reading: Reading, definition: str) -> "list[Diary]":
    from ...intake.diary import diaries_of, read_whole, records_of
    from ...models.clinical import classified
    from ...models.diary import by_symptoms

    rows = read_whole(file, reading)
    if definition == "reported":
        return diaries_of(rows)
    doses = map(classified, records_of(rows, "doses"), records_of(rows, "treatments"))
    return list(map(by_symptoms, diaries_of(rows), doses))


@click.command()
@click.argument("file", type=FILE)
@method_options
@click.option(
    "--show",
    type=click.Choice(["transitions", "description", "people", "attacks", "days", "durations", "regression"]),
    help="Print this table alone. With --csv the default is transitions.",
)
@click.option(
    "--paper", is_flag=True, help="Follow the paper: ignore gaps and censoring, and pool people in tests."
)
@click.option("--per-person", is_flag=True, help="Give each person's transition probabilities.")
@click.option("--plots", type=FOLDER, help="Write plots to this folder.")
@click.option(
    "--resamples", type=click.IntRange(0, 1_000_000), default=10_000, help="For the bootstrap over diaries."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="For the bootstrap.")
@format_options
@reading_options
def attacks(
    file: Path,
    no_fill: bool,
    fill72: bool,
    definition: str,
    show: str | None,
    paper: bool,
    per_person: bool,
    plots: Path | None,
    resamples: int,
    seed: int,
    form: Format,
    reading: Reading,
) -> None:
    """Count attacks, and estimate how likely one is to begin or go on.

    By default a single clear day between two migraine days belongs to one attack (Fill48).
    """
    from functools import cache

    from ...export.tables import attacks as tables
    from ...models.attacks_summary import summarise

    method = chosen_method(no_fill, fill72)
    if per_person and show not in (None, "transitions"):
        raise click.UsageError(f"--per-person is for the transitions, not for --show {show}.")
    overview = show is None and form != "csv"
    diaries = defined_diaries(file, reading, definition)
    summary = summarise(
        diaries, method, resamples=resamples if overview or plots else 0, seed=seed, paper=paper
    )

    @cache
    def raw() -> "Summary":
        return summary if no_fill else summarise(diaries, "raw", resamples=0, paper=paper)

    if plots:
        from ...export.plots.attacks import save_plots

        remark("Wrote " + ", ".join(map(str, save_plots(summary, raw(), plots))))
    if overview and form == "json":
        print_json(tables.document(summary, raw(), per_person=per_person))
    elif overview:
        _print_counts(summary)
        print_table(tables.transitions_table(summary), title="Transition probabilities, with 95% intervals")
        _print_checks(summary)
        if len(diaries) > 1:
            censoring = "censored ones as seen" if paper else "allowing for censored ones"
            title = f"Over diaries (duration: over attacks, {censoring})"
            print_table(tables.description_table(summary, raw()), title=title)
        if per_person:
            print_table(tables.transitions_table(summary, per_person=True), title="Each person")
    elif show == "description":
        print_table(tables.description_table(summary, raw()), form)
    elif show in tables.TABLES:
        print_table(tables.TABLES[show](summary), form)
    else:
        print_table(tables.transitions_table(summary, per_person=per_person), form)


def _print_counts(summary: "Summary") -> None:
    from ...models.attacks import METHOD_NAMES

    counts = summary.counts
    lines = {
        "Method": METHOD_NAMES[summary.method],
        "Diaries": f"{len(summary.people):,}",
        "Known days": f"{counts.days:,} ({counts.unknown_days:,} more are unknown)",
        "Migraine days": f"{counts.attack_days:,} ({counts.filled_days:,} filled)",
        "Locked days": f"{counts.locked_days:,}",
        "Attacks": f"{counts.attacks:,} ({counts.censored_attacks:,} censored: onset or end not seen)",
    }
    if counts.fewest_attacks < counts.attacks:
        lines["Attacks"] += f"; as few as {counts.fewest_attacks:,} if unknown days joined them"
    if counts.attacks:
        lines["Duration"] = _duration(summary)
    click.echo("".join(f"{name:15}{value}\n" for name, value in lines.items()))


def _duration(summary: "Summary") -> str:
    from math import isfinite, isnan

    mean, median = summary.mean_duration, summary.description["duration"].median
    if isnan(mean.estimate):
        return "unknown: no attack was followed to its end"
    text = f"median {median:g}, " * (not isnan(median)) + f"mean {mean.estimate:.1f} days"
    if isnan(mean.low):
        return text
    return f"{text} (95%: {mean.low:.1f} {f'to {mean.high:.1f}' if isfinite(mean.high) else 'or more'})"


def _print_checks(summary: "Summary") -> None:
    from math import isnan

    lines = ["mu: an attack begins on a day at risk. delta_i: an attack of i days goes on."]
    if summary.counts.unknown_days and not summary.paper:
        lines.append("The estimates allow for unknown days, and so may differ from k / n.")
    if not isnan(summary.trend.p):
        lines.append(f"Trend in delta_i: {summary.trend.slope:+.3f} a day, p = {summary.trend.p:.2g}.")
        if len(summary.people) > 1:
            mixed = " It is pooled, so differences between people alone make it rise."
            within = " It compares each person's own attacks, whereas the table pools people."
            lines[-1] += mixed if summary.paper else within
    for name, pooled in summary.bootstrap.items():
        own = summary.individual_range[name]
        if not isnan(pooled.low):
            lines.append(
                f"{name}: {pooled.low:.3f} to {pooled.high:.3f} by bootstrap over diaries; "
                f"95% of people's own estimates are {own.low:.3f} to {own.high:.3f}."
            )
    click.echo("\n".join(lines) + "\n")
