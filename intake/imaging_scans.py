"""From the files that a study file names to every scan's features at every scale."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..models.diary import Floats
from ..models.imaging.cleaning import clean
from ..models.imaging.cohort import FEATURES, Scale, Scans, parcel_order
from ..models.imaging.connectome import Connectome, connectivity, connectome, fisher_z
from ..models.imaging.protocol import Map
from ..schema.errors import InputError
from . import imaging_files as files
from .imaging_participants import some
from .imaging_study import Study, by_side, fill
from .table import Reading

# With fewer, the top tenth of a row is one connection or none. More are vertices or voxels.
FEWEST_PARCELS, MOST_PARCELS = 20, 2000

Names = tuple[str, ...]
Parcelled = tuple[Names, Floats]


@dataclass
class _Sources:
    """One scan's files at one scale."""

    label: str
    paths: dict[str, dict[str, Path]]
    """By key of `[files]`, then by hemisphere."""
    parcels: Names | None = None
    """The parcels that the functional file must have, in order."""
    reference: str = ""
    stamps: list[tuple[int, int]] = field(default_factory=list)
    """Sizes and times, so that a resumed run does not reuse results from files that have changed."""


def read_scales(
    study: Study, folder: Path, scans: Scans, rows: Sequence[dict[str, str]], reading: Reading, spread: Map
) -> tuple[Scale, ...]:
    """`rows` holds each scan's values for the patterns' placeholders."""
    values = {str(atlas): [row | {"atlas": str(atlas)} for row in rows] for atlas in study.atlases}
    sources = {atlas: _locate(study, folder, scans, own) for atlas, own in values.items()}
    scales = []
    for atlas, own in sources.items():
        labels = {}
        if study.files.labels:
            labels = files.read_labels(folder / fill(study.files.labels, {"atlas": atlas}), reading)
        row_names = [fill(study.files.row, row) for row in values[atlas]]
        scales.append(_read_scale(study, atlas, own, row_names, labels, reading, spread))
    return tuple(scales)


def _locate(study: Study, folder: Path, scans: Scans, rows: Sequence[dict[str, str]]) -> list[_Sources]:
    """Every scan's paths, checked before any slow work starts."""
    patterns = study.files.morphology
    if not all(files.is_table(Path(pattern)) for pattern in patterns.values()):
        if not study.files.annot:
            raise InputError("Vertex maps need an annot under [files].")
        patterns["annot"] = study.files.annot
    for key in ("timeseries", "confounds", "connectivity"):
        if pattern := getattr(study.files, key):
            patterns[key] = pattern

    found, missing, owners = [], [], {}
    for scan, row in enumerate(rows):
        sources = _Sources(scans.label(scan), {k: by_side(folder, p, row) for k, p in patterns.items()})
        for key, paths in sources.paths.items():
            if key not in study.files.morphology and key != "annot" and "" not in paths:
                raise InputError(f"{key} is one file for both hemispheres, so its pattern names neither.")
            for path in paths.values():
                if not path.is_file():
                    missing.append((scan, f"{sources.label} has no {key} file: {path}"))
                    continue
                sources.stamps.append((path.stat().st_size, path.stat().st_mtime_ns))
                shared = key in study.files.morphology and files.is_table(path)
                place = (key, path, fill(study.files.row, row) if shared else "")
                if key != "annot" and owners.setdefault(place, scan) != scan:
                    raise InputError(
                        f"{sources.label} would get the same {key} as an earlier scan, from {path}. "
                        f"Put {{subject}} and {{session}} in {'[files] row' if shared else 'its pattern'}."
                    )
        found.append(sources)
    if missing:
        others = [scans.subjects[scan] for scan, _ in missing if scan != missing[0][0]]
        raise InputError(missing[0][1] + (f". Files are also missing for {some(others)}." if others else ""))
    return found


def _read_scale(
    study: Study,
    atlas: str,
    sources: list[_Sources],
    row_names: list[str],
    labels: dict[str, str],
    reading: Reading,
    spread: Map,
) -> Scale:
    maps: dict[str, list[Parcelled]] = {}
    read_stats = cache(lambda path, side: files.read_stats(path, side, reading))
    for feature, pattern in study.files.morphology.items():
        if files.is_table(Path(pattern)):
            maps[feature] = []
            for own, name in zip(sources, row_names, strict=True):
                halves = []
                for side, path in own.paths[feature].items():
                    names, table = read_stats(path, side)
                    if files.row_key(name) not in table:
                        raise InputError(f"{own.label} has no row {name} in {path}.")
                    halves.append((names, table[files.row_key(name)]))
                maps[feature].append(_joined(halves))

    functional = study.files.timeseries or study.files.connectivity
    connectomes: list[Connectome] = []
    parcels: dict[str, Names] = {}
    if functional or "annot" in sources[0].paths:
        if functional:
            wanted = tuple(labels) or _functional_parcels(sources[0], reading)
            parcels = dict.fromkeys(("degree", "betweenness", "gradient"), wanted)
            for own in sources:
                own.parcels = wanted
                own.reference = "the labels file" if labels else _lower(sources[0].label)
        for found, made in spread(partial(_read_scan, study, reading), sources):
            for feature, parcelled in found.items():
                maps.setdefault(feature, []).append(parcelled)
            connectomes += [made] if made else []

    values: dict[str, Floats] = {}
    for feature, scans in maps.items():
        # The odd one out is the one to name, even if it comes first.
        parcels[feature] = tuple(labels) or Counter(names for names, _ in scans).most_common(1)[0][0]
        reference = "the labels file" if labels else "the other scans"
        values[feature] = np.array(
            [
                row[parcel_order(names, parcels[feature], f"{own.label}: {feature}", reference)]
                for own, (names, row) in zip(sources, scans, strict=True)
            ]
        )
        if functional and len(parcels[feature]) != len(parcels["degree"]):
            raise InputError(
                f"{sources[0].label}: {feature} has {len(parcels[feature])} parcels but the functional scan "
                f"has {len(parcels['degree'])}. Use one atlas for both."
            )
    if "thickness" in values and (empty := np.flatnonzero((values["thickness"] == 0).any(axis=1))).size:
        # From the scan alone, so that nothing passes between the people of different folds.
        measured = np.ma.masked_equal(values["thickness"], 0)
        medians = np.ma.median(measured, axis=1, keepdims=True).filled(np.nan)
        values["thickness"] = np.where(measured.mask, medians, measured.data)
        reading.remark(
            "A thickness of 0, which FreeSurfer writes for a parcel that it did not find, counts as the scan's "
            f"median for {some([sources[scan].label.removeprefix('Subject ') for scan in empty])}."
        )

    parcels = {feature: parcels[feature] for feature in FEATURES if feature in parcels}
    networks = {name: network for name, network in labels.items() if network}
    if not connectomes:
        return Scale(atlas, parcels, values, networks=networks)
    values["degree"] = np.array([own.degree for own in connectomes])
    values["betweenness"] = np.array([own.betweenness for own in connectomes])
    embeddings = np.array([own.embedding for own in connectomes])
    return Scale(atlas, parcels, values, embeddings, np.array([own.edges for own in connectomes]), networks)


def _lower(label: str) -> str:
    return label[0].lower() + label[1:]


def _joined(halves: Sequence[Parcelled]) -> Parcelled:
    return sum((names for names, _ in halves), ()), np.concatenate([values for _, values in halves])


def _functional_path(sources: _Sources) -> Path:
    return (sources.paths.get("timeseries") or sources.paths["connectivity"])[""]


def _functional_parcels(sources: _Sources, reading: Reading) -> Names:
    try:
        return _named(files.read_grid(_functional_path(sources), reading))
    except InputError as error:
        raise InputError(f"{sources.label}: {error}") from error


def _named(grid: files.Grid) -> Names:
    return grid.names or tuple(map(str, range(1, grid.values.shape[1] + 1)))


def _read_scan(
    study: Study, reading: Reading, sources: _Sources
) -> tuple[dict[str, Parcelled], Connectome | None]:
    try:
        made = connectome(_fisher_z(study, reading, sources)) if sources.parcels is not None else None
        return _vertex_features(study, sources), made
    except InputError as error:
        raise InputError(f"{sources.label}: {error}") from error


def _vertex_features(study: Study, sources: _Sources) -> dict[str, Parcelled]:
    annots = {side: files.read_annot(path, side) for side, path in sources.paths.get("annot", {}).items()}
    found = {}
    for feature, pattern in study.files.morphology.items():
        if files.is_table(Path(pattern)):
            continue
        if set(sources.paths[feature]) != set(annots):
            raise InputError(
                f"The patterns of annot and {feature} must both name the hemisphere, or neither."
            )
        halves = []
        for side, path in sources.paths[feature].items():
            (names, places), annot = annots[side], sources.paths["annot"][side]
            halves.append((names, files.parcel_means(path, files.read_vertex_map(path), annot, places)))
        found[feature] = _joined(halves)
    return found


def _fisher_z(study: Study, reading: Reading, sources: _Sources) -> Floats:
    path, wanted = _functional_path(sources), sources.parcels or ()
    grid = files.read_grid(path, reading)
    rows, count = grid.values.shape
    if grid.names is None and count != len(wanted):
        hint = " Rows must be volumes, and columns parcels." if rows == len(wanted) else ""
        raise InputError(f"{path.name} has {count} parcels, but {sources.reference} has {len(wanted)}.{hint}")
    if not FEWEST_PARCELS <= count <= MOST_PARCELS:
        raise InputError(
            f"{path.name} has {count:,} parcels; {FEWEST_PARCELS} to {MOST_PARCELS:,} are usable."
        )
    order = parcel_order(grid.names or wanted, wanted, path.name, sources.reference)
    if study.files.connectivity:
        z = _from_matrix(path, grid.values, order, wanted, transformed=study.files.fisher_z)
    else:
        z = _from_series(path, grid._replace(values=grid.values[:, order]), study, reading, sources)
    for parcel in np.flatnonzero(z.max(axis=1) <= 0)[:1]:
        raise InputError(f"{path.name}: parcel {wanted[parcel]} has no positive connection.")
    return z


def _from_series(path: Path, grid: files.Grid, study: Study, reading: Reading, sources: _Sources) -> Floats:
    steps, series, names = study.cleaning, grid.values, sources.parcels or ()
    for volume, parcel in np.argwhere(~np.isfinite(series[steps.drop :]))[:1]:
        raise InputError(f"{path.name} has no value for {names[parcel]} in volume {steps.drop + volume + 1}.")
    confounds = displacement = None
    if "confounds" in sources.paths:
        source = sources.paths["confounds"][""]
        table = files.read_grid(source, reading)
        if len(table.values) != len(series):
            raise InputError(f"{source.name} has {len(table.values)} volumes but {path.name} {len(series)}.")
        confounds = files.pick_confounds(source, table, steps.confounds)
        displacement = files.pick_displacement(source, table) if steps.scrub else None
    cleaned = clean(
        series,
        steps.cleaning,
        confounds=confounds,
        displacement=displacement,
        repetition_time=steps.repetition_time or grid.repetition_time,
    )
    # What regression leaves of a parcel that is itself a confound is rounding.
    for parcel in np.flatnonzero(cleaned.std(axis=0) <= 1e-9 * series[steps.drop :].std(axis=0))[:1]:
        raise InputError(f"{path.name}: the time series of parcel {names[parcel]} is flat.")
    return connectivity(cleaned)


def _from_matrix(path: Path, matrix: Floats, order: list[int], names: Names, *, transformed: bool) -> Floats:
    if len(matrix) != len(order):
        raise InputError(f"{path.name} is not square: it has {len(matrix)} rows and {len(order)} columns.")
    matrix = matrix[np.ix_(order, order)]
    if transformed and np.allclose(matrix.diagonal(), 1):
        raise InputError(f"{path.name} has ones on its diagonal, as correlations do. Remove fisher_z = true.")
    np.fill_diagonal(matrix, 0)
    if (gaps := (~np.isfinite(matrix)).sum(axis=1)).any():
        raise InputError(f"{path.name} lacks values for parcel {names[gaps.argmax()]}.")
    if not np.allclose(matrix, matrix.T, atol=1e-3):
        raise InputError(f"{path.name} is not symmetric. Both triangles are needed.")
    matrix = (matrix + matrix.T) / 2
    if not transformed and np.abs(matrix).max() > 1:
        raise InputError(f"{path.name} has values beyond 1. If they are Fisher's z, set fisher_z = true.")
    return matrix if transformed else fisher_z(matrix)
