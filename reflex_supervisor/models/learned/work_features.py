"""A choice of work as numbers that mean the same on any site: each is measured against the day's usual job."""

import numpy as np

from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.work_facts import CHARGE, JOB, STAY, WORK_COLUMNS, WORK_OFFER, WORK_STATE
from reflex_supervisor.models.learned.features import Numbers, Told, bounded

_NOTHING: Told = {}


def work_facts(work: Told, offers: Told) -> Floats:
    """From a request: a row of WORK_COLUMNS for each offer."""
    state, rows = [work[name] for name in WORK_STATE], []
    for action, offer in offers.items():
        kind = JOB if action.startswith("TAKE_JOB") else CHARGE if action.startswith("CHARGE_AT") else STAY
        told = _NOTHING if kind == STAY else offer
        rows.append([*state, kind, *(told.get(name, 0) for name in WORK_OFFER)])
    return np.array(rows, np.float64)


def work_rows(facts: Floats) -> Numbers:
    """The first DAY_FEATURES columns are the same for every offer of a request."""
    told = dict(zip(WORK_COLUMNS, facts.T.astype(np.float32), strict=True))
    usual_s, usual_battery = told["usual_s"] + 10, told["usual_battery"] + told["drain_per_minute"] / 6 + 1e-3
    per_value, per_second, per_battery = 1 / (told["usual_value"] + 1e-9), 1 / usual_s, 1 / usual_battery
    charging = 60 * usual_battery / told["charge_per_minute"] * per_second  # the time to make up for a job, in jobs
    load, is_job = told["jobs_per_drone_hour"] / 3600 * usual_s, told["kind"] == JOB
    value, battery = told["offer.value"] * per_value, told["offer.battery"] * per_battery
    next_value, next_battery = told["offer.next_value"] * per_value, told["offer.next_battery"] * per_battery
    slack, spare = told["offer.slack_s"] * per_second, told["offer.spare_battery"] * per_battery
    columns = (
        told["battery"] / 30 - 2,
        np.maximum(told["battery"] - 85, 0) / 10,
        told["battery"] * per_battery / 4 - 1,
        told["on_ground"],
        told["on_a_charger"],
        told["its_turn_in_s"] >= 0,
        told["its_turn_in_s"] * per_second / 2,
        told["waiting_behind_it"],
        charging * 4 - 2,
        told["drain_per_minute"] / told["charge_per_minute"] * 4 - 2,
        np.minimum(told["day_left_s"] * per_second, 12) / 4 - 3,
        np.minimum(told["day_left_s"] * per_second, 4) / 2 - 2,
        np.minimum(load, 1.2) * 3 - 2,
        np.minimum(told["drones_per_charger"] * charging, 3) - 1,
        np.minimum(told["open_jobs"], 40) / 10 - 1,
        told["fleet_battery"] / 20 - 3,
        told["share_nearly_empty"] * 4 - 1,
        told["charger_backlog_s"] * per_second / 2 - 1,
        told["share_of_chargers_free"] * 2,
        told["kind"] == STAY,
        told["kind"] == CHARGE,
        is_job,
        value,
        battery,
        value / (battery + 0.05),
        told["offer.seconds"] * per_second,
        np.minimum(slack, 12) / 4,
        np.minimum(slack, 2),
        np.minimum(spare, 8) / 3,
        np.minimum(spare, 1.5),
        told["offer.battery_on_to_charger"] * per_battery * 3,
        told["offer.charger_wait_s"] * per_second / 2,
        told["offer.charger_wait_s"] > 0,
        told["offer.soonest_charge_s"] * per_second,
        np.minimum(told["offer.nearest_job_s"] * per_second, 1) * 4,
        next_value,
        next_value / (next_battery + 0.05),
        np.minimum(told["offer.rivals"], 6) / 3,
        told["offer.rivals"] > 0,
        told["offer.rival_saves_battery"] * per_battery * 4,
        told["offer.rival_later_s"] * per_second / 2,
    )
    return bounded(np.array(columns, np.float32).T)


DAY_FEATURES = 19
WORK_FEATURES = work_rows(np.ones((1, len(WORK_COLUMNS)))).shape[1]
