"""The seeded field of moving contacts that a fleet must cross to a shared destination."""

import math
from typing import Any

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.scenario import Scenario

WIDTH_M, HEIGHT_M = 1000, 450
CONTACTS_FROM, CONTACTS_TO = (100, 0), (860, HEIGHT_M)
DESTINATION, ARRIVAL_M = (940, 225), 22
PADS_PER_COLUMN, PAD_COLUMNS, PAD_SPACING_M = 20, 3, 20
ASTEROIDS, DEBRIS = 17, 2
DEBRIS_APPEARS_S = (15, 45)
UNSCANNED_RADIUS_M = 45


def generate_crossing(drones: int, seed: int) -> Scenario:
    """The field depends on the seed alone, so fleets of any size meet the same one."""
    if drones > PADS_PER_COLUMN * PAD_COLUMNS:
        raise InputError(f"the field of contacts has room for {PADS_PER_COLUMN * PAD_COLUMNS} drones, not {drones}")
    rng = np.random.default_rng(seed)

    def contact(kind: str, radii: tuple[float, float], speed: float, **more: float) -> dict[str, Any]:
        return more | {
            "kind": kind,
            "position": rng.uniform(CONTACTS_FROM, CONTACTS_TO).round(1).tolist(),
            "velocity": rng.uniform(-speed, speed, 2).round(2).tolist(),
            "radius": round(rng.uniform(*radii), 1),
        }

    contacts = [contact("asteroid", (10, 27), 3) for _ in range(ASTEROIDS)]
    contacts += [contact("debris", (3, 6), 6, appears_s=round(rng.uniform(*DEBRIS_APPEARS_S))) for _ in range(DEBRIS)]
    contacts.append(contact("debris", (10, 27), 3, unscanned_radius=UNSCANNED_RADIUS_M))
    pads = _pads(drones)
    return Scenario.model_validate(
        {
            "name": f"contacts-{drones}-{seed}",
            "energy": {"hover_drain": 0.12, "distance_drain": 0},
            "map": {
                "size": (WIDTH_M, HEIGHT_M),
                "waypoints": {"Destination": DESTINATION},
                "arrival_radius": ARRIVAL_M,
                "land_at_waypoints": False,
                "landing_sites": {f"East {number}": (WIDTH_M - x, y) for number, (x, y) in enumerate(pads, 1)},
                "fence": {"inclusions": [{"polygon": [(0, 0), (WIDTH_M, 0), (WIDTH_M, HEIGHT_M), (0, HEIGHT_M)]}]},
            },
            "contacts": {"corners": (CONTACTS_FROM, CONTACTS_TO), "contacts": contacts},
            "drones": [
                {"name": f"D{n}", "pad": pad, "mission": ["Destination"], "end": "land", "lands_at": f"East {n}"}
                for n, pad in enumerate(pads, 1)
            ],
        }
    )


def _pads(drones: int) -> list[tuple[float, float]]:
    rows = math.ceil(drones / math.ceil(drones / PADS_PER_COLUMN))
    return [
        (PAD_SPACING_M * (1 + index // rows), round(HEIGHT_M * (1 + index % rows) / (rows + 1), 1))
        for index in range(drones)
    ]
