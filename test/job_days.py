"""Builders for tests of jobs."""

ENERGY = {"hover_drain": 0.2, "distance_drain": 0.008, "charge_rate": 2}
WAYPOINTS = {"A": (100, 200), "B": (300, 200), "C": (500, 200), "Far": (100, 9000)}


def day(jobs, drones=1, site=None, **extra):
    fleet = (
        [{"name": f"D{at + 1}", "pad": (100 + 400 * at, 50)} for at in range(drones)]
        if isinstance(drones, int)
        else drones
    )
    site = {"size": (1000, 1000), "waypoints": WAYPOINTS, "land_at_waypoints": False, **(site or {})}
    return {"name": "day", "map": site, "drones": fleet, "energy": ENERGY, "jobs": jobs, **extra}


def job(name, *mission, **terms):
    return {"name": name, "mission": list(mission), **terms}
