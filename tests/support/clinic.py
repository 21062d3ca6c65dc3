"""Claims from people who go to a doctor. It shares nothing with the product's own simulation."""

import numpy as np
import polars as pl

DISEASES = {
    "Depression": "311",
    "Hypertension": "401.9",
    "Allergic rhinitis": "477.9",
    "Low back pain": "724.2",
    "Hyperlipidemia": "272.4",
    "Peptic ulcer disease": "533.90",
}


def write_clinic(
    folder,
    seed,
    people=40_000,
    spread=0,
    more=1,
    follow_up=1,
    one_code=False,
    planted=1,
    own=0,
    extract=False,
):
    """Six years of visits, at which a doctor notes some of what the patient has.

    People's rates of visits differ by the factor exp(`spread`). Those with migraine come `more` times as often,
    and from 2006 `follow_up` times again. Their odds of depression are `planted` times everyone else's.
    Each of the first three diseases brings `own` more visits a year. An `extract` has no other codes.
    """
    random = np.random.default_rng(seed)
    migraine = random.random(people) < 0.1
    odds = np.full((people, 6), 0.2)
    odds[migraine, 0] *= planted
    ill = random.random(odds.shape) < odds / (1 + odds)
    rate = 3 * random.lognormal(-(spread**2) / 2, spread, people) * np.where(migraine, more, 1)
    extra = np.arange(people).repeat(random.poisson(3 * rate * (follow_up - 1) * migraine))
    who = np.arange(people).repeat(random.poisson(6 * rate))
    day = np.concatenate([random.integers(0, 2190, len(who)), random.integers(1095, 2190, len(extra))])
    who = np.concatenate([who, extra])

    noted = np.column_stack([migraine[who] & (day > 730), ill[who]]) & (random.random((len(who), 7)) < 0.25)
    if own:
        person, disease = (each.repeat(6 * own) for each in np.nonzero(ill[:, :3]))
        who, day = np.append(who, person), np.append(day, random.integers(0, 2190, len(person)))
        noted = np.vstack([noted, np.eye(7, dtype=bool)[1 + disease]])
    if one_code:
        noted &= noted.cumsum(axis=1) == 1
    visit, code = np.nonzero(np.column_stack([noted, ~noted.any(axis=1) & (not extract)]))
    pl.DataFrame(
        {
            "person": who[visit],
            "date": np.datetime64("2003-01-01") + day[visit],
            "code": pl.Series(["346.10", *DISEASES.values(), "V70.0"]).gather(code),
        }
    ).write_parquet(folder / "diagnoses.parquet")
    sex, born = random.choice(["F", "M"], people), random.integers(1945, 1985, people)
    pl.DataFrame({"person": range(people), "sex": sex, "birth_year": born}).write_csv(folder / "people.csv")
    return folder
