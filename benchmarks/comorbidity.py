"""docs/comorbidity.md's figures: python benchmarks/comorbidity.py scoring|growth|accuracy|recovery|null|million"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from threadpoolctl import threadpool_limits

from interictal.export.comorbidity.demo import write_simulation
from interictal.intake.claims import Claims, Design, build_cohort, load_study
from interictal.models.comorbidity import RVKDE, Simulation, screen, tune

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from clinic import write_clinic

CLASSIFICATION = Path(__file__).resolve().parents[2] / "shared/data/classification"
# The class column, the training rows and the target.
SETS = {
    "satimage": ("classes", 4435, 89),
    "letter": ("lettr", 15000, 95.5),
    "shuttle": ("Class", 43500, 99.7),
}


def simulated(plan):
    with tempfile.TemporaryDirectory() as folder:
        write_simulation(plan, folder)
        truth = pl.read_csv(Path(folder, "people.csv"), infer_schema=False).select("person", "simulated")
        return build_cohort(Claims.in_folder(folder), design=Design(seed=plan.seed)), truth


def seconds(action, *arguments):
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def scoring():
    """Every case under the cases' and the controls' density, on one thread each."""
    cohort, _ = simulated(Simulation(load_study()))
    case = cohort.people["case"].to_numpy()
    random = np.random.default_rng(0)
    inputs = {
        "simulated cohort": minmax_scale(cohort.exposures.select(cohort.features).to_numpy()),
        "no duplicates, normal": random.normal(size=(len(case), 10)),
        "no duplicates, log-normal": minmax_scale(random.lognormal(size=(len(case), 10))),
    }
    for name, rows in inputs.items():
        queries, classes = rows[case], (rows[case], rows[~case])
        # KernelDensity scores each row on its own, so a twentieth of them takes a twentieth of the time.
        peer = sum(seconds(KernelDensity().fit(each).score_samples, queries[::20]) for each in classes) * 20
        for beta in (0.25, 2):
            with threadpool_limits(1):
                ours = sum(seconds(RVKDE(10, beta).fit(each).score_samples, queries) for each in classes)
            print(f"{name}, beta {beta}: {ours:.2f} s, KernelDensity {peer:.0f} s, {peer / ours:.1f} times")


def growth():
    """CPU time at ten times the rows, and how far the sampled densities are from equation 1."""
    random = np.random.default_rng(0)
    for size in (20_000, 200_000):
        # Days and milligrams of five drugs, of which each person takes a few.
        rows = random.lognormal(size=(size, 10)) * (random.random((size, 5)) < 0.3).repeat(2, axis=1)
        labels = random.random(size) < 1 / (1 + np.exp(2 - rows[:, 0]))
        with threadpool_limits(1):
            model = RVKDE(10, 1).fit(rows)
            start = time.process_time()
            scores = model.score_samples(rows * 1.01)
            spent = time.process_time() - start
            print(f"{size:,} rows: scoring all {spent:.1f} s, tune {seconds(tune, rows, labels):.1f} s")
        spots = np.flatnonzero(rows.any(axis=1))[:1000]
        error = np.abs(scores[spots] - RVKDE(10, 1, exact=True).fit(rows).score_samples(rows[spots] * 1.01))
        print(
            "  error of the log density: median {:.3f}, 95th centile {:.3f}".format(
                *np.quantile(error, [0.5, 0.95])
            )
        )


def accuracy():
    for name, (column, training, target) in SETS.items():
        table = pl.read_csv(CLASSIFICATION / f"{name}.csv.gz")
        X, y = table.drop(column).to_numpy().astype(float), table[column].to_numpy()
        X = MinMaxScaler().fit(X[:training]).transform(X)
        start = time.process_time()
        model, _ = tune(X[:training], y[:training])
        print(
            f"{name}: {100 * model.score(X[training:], y[training:]):.2f}% (target {target}%), "
            f"k {model.k}, beta {model.beta}, {time.process_time() - start:.0f} s"
        )


def recovery():
    columns = {"cases vs controls": "cases", "cases of interest vs other cases": "treated"}
    columns["cluster 1 vs cluster 0"] = "heavy"
    for seed in range(3):
        plan = Simulation(load_study(), seed=seed)
        cohort, truth = simulated(plan)
        result = screen(cohort, seed=seed)
        cases = result.members.filter("case").join(truth, "person")
        rand = adjusted_rand_score(cases["simulated"], cases["cluster"].fill_null(-1))
        print(f"seed {seed}: clusters of {result.stage_two.model.sizes_}, adjusted Rand index {rand:.3f}")
        for comparison, planted in columns.items():
            rows = result.tables["odds_ratios"].filter(comparison=comparison, suppressed=False)
            rows = rows.join(plan.planted(), "disease")
            covered = rows.select(pl.col(planted).is_between("matched_low", "matched_high").sum()).item()
            error = (rows["matched_odds_ratio"] / rows[planted] - 1).abs().median()
            print(f"  {comparison}: {covered} of {len(rows)} intervals cover, median error {error:.1%}")


def null():
    found = []
    for seed in range(5):
        cohort, _ = simulated(Simulation(load_study(), null=True, seed=seed))
        found.append(screen(cohort, seed=seed).tables["odds_ratios"]["discovery"].sum())
    print("discoveries in null cohorts of the paper's size, by seed:", found)
    clinics = {
        "equal visits": {},
        "cases visit more": {"spread": 0.7, "more": 1.5, "follow_up": 1.5},
        "and diseases cause visits": {"more": 2, "own": 2},
    }
    for name, clinic in clinics.items():
        count = 0
        for seed in range(50):
            with tempfile.TemporaryDirectory() as folder:
                cohort = build_cohort(Claims.in_folder(write_clinic(Path(folder), seed, 16_000, **clinic)))
            count += screen(cohort).tables["odds_ratios"]["discovery"].any()
        print(f"{name}: {count} of 50 null cohorts have a discovery")


def million():
    def command(*arguments):
        # A process between us and the command, so that the peak is this command's alone.
        subprocess.run([sys.executable, __file__, "measure", *map(str, arguments)], check=True)

    with tempfile.TemporaryDirectory() as scratch:
        text, parquet = Path(scratch, "csv"), Path(scratch, "parquet")
        write_simulation(Simulation(load_study(), people=1_000_000, visits=50), text)
        parquet.mkdir()
        for name in ("people", "diagnoses", "prescriptions"):
            path = text / f"{name}.csv"
            rows = pl.scan_csv(path, schema_overrides={"code": pl.String}, try_parse_dates=True)
            rows.sink_parquet(parquet / f"{name}.parquet")
            print(
                f"{name}: {rows.select(pl.len()).collect().item():,} rows, {path.stat().st_size / 1e9:.2f} GB"
            )
        for folder in (text, parquet):
            command(folder, "--out", Path(scratch, "out"), "--csv")


def measure(arguments):
    start = time.perf_counter()
    line = [Path(sys.executable).with_name("interictal"), "comorbidity", "run", *arguments]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{Path(arguments[0]).name}: {time.perf_counter() - start:.0f} s, peak {peak:.2f} GB (target 4 GB)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scoring, growth, accuracy, recovery, null, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*parts, "measure"])
    chosen, rest = parser.parse_known_args()
    measure(rest) if chosen.part == "measure" else parts[chosen.part]()
