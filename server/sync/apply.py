"""Applying a push: its records, the state and the forecast that follow, all or nothing."""

from collections import defaultdict
from typing import NamedTuple

import msgspec

from .. import forecasts
from ..problems import Problem
from ..service import Service
from ..state import Stepping, is_next_entry
from ..store import records, states, versions
from ..store.batches import Batches
from ..store.database import Connection
from ..store.states import Change
from .parse import Push, parse
from .reconcile import ORDER, Reconciliation

# A form or two, with its custom factors.
_MAX_SHARED_RECORDS = 32


def apply_push(
    service: Service, person: int, push: Push, last_pulled_at: int, reupload: bool = False
) -> Change:
    """The change that was committed. If it is `refused`, it holds only history."""

    def plan(connection: Connection, change: Change) -> None:
        Reconciliation(connection, change, push, last_pulled_at, reupload).run()
        if not change.refused:
            forecasts.update(service, connection, change)

    return service.change(person, plan)


def restore_version(service: Service, person: int, version: int) -> Change:
    """Make a version from the history current again, as a new edit."""
    kept = service.db.read(versions.one, person, version)
    if kept is None or kept.table not in ORDER:
        raise Problem("not_found", "There is no such version of a diary record.")
    columns = msgspec.json.decode(kept.body, type=dict[str, msgspec.Raw]) | {"recorded_at": service.now()}
    push = parse(records.encode({kept.table: {"created": [columns]}}))
    return apply_push(service, person, push, records.LAST_SEQUENCE)


class _Arrival(NamedTuple):
    person: int
    push: Push
    last_pulled_at: int
    reupload: bool


class Pushes:
    """`apply_push` for a busy server. Next entries that arrive together share a snapshot, a step and a commit.

    Any other push, and one that meets a fault or a newer commit, is applied alone in its own thread.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._batches = Batches(self._apply_together)

    def apply(self, person: int, push: Push, last_pulled_at: int, reupload: bool) -> Change:
        arrival = _Arrival(person, push, last_pulled_at, reupload)
        is_small = (
            sum(len(t.created) + len(t.updated) + len(t.deleted) for t in push.tables.values())
            <= _MAX_SHARED_RECORDS
        )
        return (is_small and self._batches.submit(arrival)) or apply_push(self._service, *arrival)

    def _apply_together(self, arrivals: list[_Arrival]) -> list[Change | None]:
        def commit(connection: Connection, changes: list[Change | None]) -> list[Change | None]:
            return [
                change if change and (change.is_empty or states.commit(connection, change)) else None
                for change in changes
            ]

        try:
            changes = self._service.db.read(self._plan, arrivals)
            return self._service.db.write(commit, changes) if any(changes) else changes
        except Exception:
            return [None] * len(arrivals)

    def _plan(self, connection: Connection, arrivals: list[_Arrival]) -> list[Change | None]:
        now, changes, engine = self._service.now(), [], None
        by_kinds: dict[tuple[str, ...], list[Stepping]] = defaultdict(list)
        for person, push, last_pulled_at, reupload in arrivals:
            change = Change(states.standing(connection, person), now)
            Reconciliation(connection, change, push, last_pulled_at, reupload).run()
            quick = not change.refused and is_next_entry(change)
            changes.append(change if quick else None)
            if quick:
                engine = self._service.engine(connection, change.base)
                stepping = Stepping(connection, change, engine)
                by_kinds[tuple(factor.kind for factor in stepping.setup.layout.factors.values())].append(
                    stepping
                )
        for group in by_kinds.values():
            assert engine is not None
            for stepping, results in zip(
                group, engine.run_together([each.run for each in group]), strict=True
            ):
                forecasts.issue(connection, stepping.change, stepping.finish(results))
        return changes
