"""The numbers that a model in charge is told when a drone is free for a job. They are in the order of their columns."""

# Of the drone, the day and the fleet. "Usual" is the mean of the recent jobs that this drone could do.
WORK_STATE = (
    "battery",
    "on_ground",
    "on_a_charger",
    "its_turn_in_s",  # at the charger that it has booked; -1 if it has booked none
    "waiting_behind_it",
    "charge_per_minute",
    "drain_per_minute",
    "day_left_s",
    "usual_value",
    "usual_s",
    "usual_battery",
    "jobs_per_drone_hour",
    "drones_per_charger",
    "open_jobs",
    "fleet_battery",  # the mean, as each drone will be when it is next free
    "share_nearly_empty",
    "charger_backlog_s",  # the mean
    "share_of_chargers_free",
)
# Of a job or a charger. Times count from now.
WORK_OFFER = (
    "seconds",
    "battery",
    "charger_wait_s",  # on getting to the charger; for a job, at the one nearest to its end
    "nearest_job_s",  # from there
    "next_value",  # of the job that would then pay most for its battery, and that battery
    "next_battery",
    "rivals",  # others that could do the job in time; or that will end theirs nearly empty, nearest to the charger
    "rival_later_s",  # the one that would use least battery for the job, or be first at the charger
    # Only of a job.
    "value",
    "slack_s",
    "spare_battery",  # on reaching a charger after it
    "battery_on_to_charger",
    "soonest_charge_s",  # after it, at any charger
    "rival_saves_battery",
)
CHARGER_FACTS = WORK_OFFER.index("value")
NO_USUAL_JOB = (1.0, 60.0, 10.0)  # its value, seconds and battery, until the first has come
STAY, CHARGE, JOB = range(3)  # the kinds of offer
WORK_COLUMNS = (*WORK_STATE, "kind", *(f"offer.{name}" for name in WORK_OFFER))
