"""A simulated cohort with known effects, for the demo. Nothing here is a claim about migraine."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..diary import Bools, Floats
from .cohort import MORPHOLOGY, NETWORKS

# Parcels in each network and hemisphere at the finer scale. The coarser one joins them in pairs.
PER_NETWORK = 4
VOLUMES = 200
DIARY_DAYS = 9
PLANTED = "a thinner visual cortex, the more so with frequent headaches, and a tighter somatomotor network"
# The mean of each morphological feature, and its spread between people.
_TYPICAL: dict[str, tuple[float, float]] = dict(
    zip(MORPHOLOGY, ((2.5, 0.15), (0.0, 0.02), (0.0, 0.3)), strict=True)
)


@dataclass(frozen=True)
class SimulatedScan:
    subject: str
    pair: int
    case: bool
    follow_up: bool
    headache_frequency: float | None
    disease_duration: float | None
    morphology: dict[str, Floats]
    series: Floats
    displacement: Floats
    global_signal: Floats
    headaches: Bools
    """`DIARY_DAYS` days, with the scan in the middle."""


def parcel_names(per_network: int) -> list[str]:
    return [
        f"{side}_{network}_{number}"
        for side in ("LH", "RH")
        for network in NETWORKS
        for number in range(1, per_network + 1)
    ]


def coarsen(values: Floats) -> Floats:
    return (values[..., ::2] + values[..., 1::2]) / 2


def simulate(pairs: int, random: np.random.Generator) -> Iterator[SimulatedScan]:
    """Matched pairs of a case and a control, each person scanned twice."""
    network = np.tile(np.repeat(np.arange(len(NETWORKS)), PER_NETWORK), 2)
    # Neighbours in Yeo's order share signal, which gives a gradient from visual to default mode.
    loadings = np.exp(-np.abs(np.arange(len(NETWORKS))[:, None] - network))
    for person in range(2 * pairs):
        case = person % 2 == 0
        frequency, duration = float(random.integers(1, 15)), float(random.integers(1, 25))
        anatomy = {name: random.normal(*typical, len(network)) for name, typical in _TYPICAL.items()}
        anatomy["thickness"] -= case * (network == 0) * (0.05 + 0.02 * frequency)
        coupling = random.normal(1, 0.15, len(network)) + case * (network == 1) * 0.1
        for follow_up in (False, True):
            nuisance = random.normal(size=VOLUMES)
            displacement = random.gamma(2, 0.08, VOLUMES)
            noise = random.normal(size=(VOLUMES, len(network))) * np.where(displacement > 0.5, 8, 1)[:, None]
            series = random.normal(size=(VOLUMES, len(NETWORKS))) @ loadings * coupling
            yield SimulatedScan(
                f"sim-{person + 1:02}",
                person // 2 + 1,
                case,
                follow_up,
                frequency if case else None,
                duration if case else None,
                {name: random.normal(own, _TYPICAL[name][1] / 3) for name, own in anatomy.items()},
                series + noise + nuisance[:, None],
                displacement,
                nuisance,
                random.random(DIARY_DAYS) < case * frequency / 30,
            )
