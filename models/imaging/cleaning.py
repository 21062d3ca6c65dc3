"""The last steps of fMRI preprocessing, on parcel time series."""

from dataclasses import dataclass

import numpy as np

from ...schema.errors import InputError
from ..diary import Bools, Floats

FILTER_ORDER = 5
FEWEST_VOLUMES = 20
# Power et al. 2012 turn rotations into millimetres on a sphere of this radius.
HEAD_RADIUS = 50.0


@dataclass(frozen=True)
class Cleaning:
    """Each step is off unless it is set, since a pipeline may have done it already."""

    drop: int = 0
    """Volumes to drop from the start."""
    scrub: float | None = None
    """The framewise displacement, in millimetres, above which a volume is discarded."""
    confounds: tuple[str, ...] = ()
    """Which columns of a confounds table to regress out: names, in which * stands for anything."""
    band: tuple[float, float] | None = None
    """The pass band in hertz."""


def framewise_displacement(motion: Floats) -> Floats:
    """From [volume, 6]: three translations in millimetres, then three rotations in radians."""
    steps = np.abs(np.diff(motion, axis=0, prepend=motion[:1]))
    return steps[:, :3].sum(axis=1) + HEAD_RADIUS * steps[:, 3:].sum(axis=1)


def clean(
    series: Floats,
    cleaning: Cleaning,
    *,
    confounds: Floats | None = None,
    displacement: Floats | None = None,
    repetition_time: float | None = None,
) -> Floats:
    """The volumes of [volume, parcel] that stay, cleaned.

    Scrubbed volumes are bridged before filtering, so that a spike cannot ring into its neighbours. The
    confounds go through the same filter, or regressing them would put the stopped frequencies back.
    """
    parcels = series.shape[1]
    table = np.hstack([series] if confounds is None else [series, confounds], dtype=float)[cleaning.drop :]
    kept = np.ones(len(table), bool)
    if cleaning.scrub is not None:
        if displacement is None:
            raise InputError("Scrubbing needs each volume's framewise displacement.")
        kept = displacement[cleaning.drop :] <= cleaning.scrub
    if kept.sum() < FEWEST_VOLUMES:
        raise InputError(f"Only {kept.sum()} of {len(series)} volumes remain; {FEWEST_VOLUMES} are needed.")
    # Filtering a constant leaves rounding noise, which must not pass for a signal.
    varies = np.ptp(table[kept], axis=0) > 0
    table = (table - table[kept].mean(axis=0)) * varies
    if cleaning.band is not None:
        table = _band_pass(table, kept, cleaning.band, repetition_time)
    table = table[kept] - table[kept].mean(axis=0)

    signals, nuisance = table[:, :parcels], table[:, parcels:][:, varies[parcels:]]
    if not nuisance.shape[1]:
        return signals
    basis, strengths, _ = np.linalg.svd(nuisance / np.linalg.norm(nuisance, axis=0), full_matrices=False)
    basis = basis[:, strengths > 1e-8]
    freedom = len(table)
    if cleaning.band is not None and repetition_time:
        freedom = min(freedom, int(2 * (cleaning.band[1] - cleaning.band[0]) * repetition_time * len(kept)))
    if basis.shape[1] >= freedom - 2:
        raise InputError(
            f"{basis.shape[1]} confounds would use up all {freedom} degrees of freedom. Use fewer."
        )
    return signals - basis @ (basis.T @ signals)


def _band_pass(
    table: Floats, kept: Bools, band: tuple[float, float], repetition_time: float | None
) -> Floats:
    from scipy.signal import butter, sosfiltfilt

    if not repetition_time:
        raise InputError("Band-pass filtering needs the repetition time, in seconds.")
    nyquist = 0.5 / repetition_time
    if not 0 < band[0] < band[1] < nyquist:
        raise InputError(
            f"With volumes {repetition_time:g} s apart, the band must rise from above 0 to below "
            f"{nyquist:.3g} Hz. It is {band[0]:g} to {band[1]:g}."
        )
    if not kept.all():
        volumes = np.arange(len(table))
        table = np.column_stack([np.interp(volumes, volumes[kept], column[kept]) for column in table.T])
    sections = butter(FILTER_ORDER, band, "bandpass", fs=1 / repetition_time, output="sos")
    return sosfiltfilt(sections, table, axis=0, padtype="even", padlen=len(table) - 1)
