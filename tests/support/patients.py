"""Simulated people whose diaries use every table, for the tests of exports and reports."""

import random

from phones import NOON, day, entry

DAY = 86_400
HOUR = 3_600_000
NOW = int(NOON * 1000)


def at(offset, hour):
    """Unix milliseconds at `hour` UTC, `offset` days after TODAY."""
    return NOW + (24 * offset + hour - 12) * HOUR


def send(phone, **tables):
    phone.pull()
    return phone.send({table: {"created": rows} for table, rows in tables.items()}).raise_for_status().json()


def dose(offset, drug, drug_class, mg=None):
    id_ = f"dose{offset}-{drug_class}-{sum(map(ord, drug))}"
    return {"id": id_, "date": day(offset), "drug": drug, "drug_class": drug_class, "mg": mg}


def dense_days(days, seed=1):
    """Each day's offset and tables: chronic migraine with triptan overuse, until a preventive 150 days ago."""
    rng, attack, wine = random.Random(seed), False, False
    for offset in range(-days, 0):
        treated = offset >= -150
        onset = (0.08 if treated else 0.26) * (3 if wine else 1)
        attack = rng.random() < ((0.4 if treated else 0.55) if attack else onset)
        headache, wine = attack or rng.random() < (0.1 if treated else 0.35), rng.random() < 0.2
        pain = rng.randint(5, 9) if attack else rng.randint(2, 4) * headache
        tables = {"entries": [], "doses": [], "episodes": [], "factor_values": []}
        if rng.random() < 0.95:
            early = attack and rng.random() < 0.5
            sleep = round(rng.gauss(7.2, 1) * 2) / 2
            tables["entries"] = [
                entry(f"am{offset}", offset, "am", migraine=early, sleep=sleep, recorded_at=at(offset, 8)),
                entry(
                    f"pm{offset}", offset, "pm", headache=headache, migraine=attack, pain=pain,
                    stress=rng.randint(0, 30), exercise=rng.random() < 0.25, menstruation=offset % 29 < 4,
                    recorded_at=at(offset, 21),
                ),
            ]  # fmt: skip
            tables["factor_values"] = [
                {
                    "id": f"v{offset}",
                    "factor_id": "wine",
                    "date": day(offset),
                    "slot": "pm",
                    "value": int(wine),
                }
            ]
            if attack and rng.random() < 0.9:
                tables["doses"].append(dose(offset, "Sumatriptan", "triptan", 50))
            elif headache:
                tables["doses"].append(dose(offset, "Ibuprofen", "non_opioid", 400))
            if treated:
                tables["doses"].append(dose(offset, "Topiramate", "preventive", 100))
            if attack and rng.random() < 0.2:
                symptoms = ", ".join(rng.sample(["Nausea", "photophobia", "phonophobia", "aura"], 2))
                times = {
                    "start_time": "09:00",
                    "end_date": day(offset),
                    "end_time": f"{rng.randint(13, 20)}:30",
                }
                tables["episodes"] = [
                    {"id": f"e{offset}", "start_date": day(offset), "symptoms": symptoms, **times}
                ]
        yield offset, tables


def dense(server, name="Dense", days=400, live_days=0, seed=1):
    """The last `live_days` are sent as they happen, and so get forecasts."""
    phone = server.phone(name, simulated=True)
    backlog = {"factors": [{"id": "wine", "name": "red wine", "kind": "binary"}]}
    history = list(dense_days(days, seed))
    for _, tables in history[: days - live_days]:
        for table, rows in tables.items():
            backlog.setdefault(table, []).extend(rows)
    server.time = NOON - live_days * DAY - DAY / 3
    send(phone, **backlog)
    for offset, tables in history[days - live_days :]:
        server.time = at(offset, 8) / 1000
        send(phone, entries=tables["entries"][:1])
        server.time = at(offset, 21) / 1000
        send(phone, **tables)
    server.time = NOON
    return phone


def sparse(server, name="Sparse"):
    phone = server.phone(name, simulated=True)
    entries = [entry(f"d{offset}", offset, headache=False) for offset in (-70, -69, -68, -66, -40, -39, -21)]
    entries += [
        entry("a", -67, headache=True, pain=7),
        entry("b", -38, headache=True, migraine=False, pain=3),
    ]
    episode = {"id": "e", "start_date": day(-50), "end_date": day(-49), "pain": 8}
    send(phone, entries=entries, episodes=[episode], doses=[dose(-50, "Sumatriptan", "triptan", 50)])
    return phone
