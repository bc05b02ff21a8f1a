"""Jobs that are posted during a run. They are numbered on from the scenario's own."""

import functools
from collections.abc import Sequence
from typing import Any

import orjson

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import validate
from reflex_supervisor.core.job_files import job_from_text
from reflex_supervisor.core.scenario import Duration, Job, Scenario, Seconds
from reflex_supervisor.core.submissions import Submission

MOST_POSTED = 2000
LARGEST_POSTED_BYTES = 2**20  # all of them together, since they travel to the vehicles as one message
REPOSTED = "fleet/posted_jobs"  # the source of those that a restarted supervisor is given again

NO_JOB_DRONES = "no drone takes jobs; the scenario needs `jobs: []` and a drone without a mission"

Posted = dict[str, Any]  # a job's keys, as in a scenario


class _Posting(Job):
    in_s: Seconds = 0  # from now until it is out
    due_in_s: Duration | None = None  # from then


def accept_job(scenario: Scenario, earlier: Sequence[Posted], given: Posted, now_s: float | None) -> Posted:
    """The job as a scenario would hold it, out no earlier than `now_s`. Raises InputError."""
    if len(earlier) >= MOST_POSTED:
        raise InputError(f"a run takes at most {MOST_POSTED:,} posted jobs; put more in its scenario")
    job = _as_of(now_s or 0.0, given, scenario)
    if any(job.name == other.name for other in scenario.jobs or ()):
        raise InputError(f"there is a job named '{job.name}' already; give each its own name")
    try:
        validate(Scenario, dict(scenario) | {"jobs": [job]}, "job")
    except InputError as error:
        raise InputError(str(error).replace(" jobs[0].", " ", 1)) from None
    landings = {step.to for step in scenario.steps_of(job) if step.land}
    if landings and (strange := landings - set(scenario.landing_zones())):
        raise InputError(f"{job.name} lands at {strange.pop()}; a posted job may land only on the site's landing zones")
    terms = job.model_dump(mode="json", exclude_defaults=True)
    if len(orjson.dumps([*earlier, terms])) > LARGEST_POSTED_BYTES:
        raise InputError(f"the posted jobs together are over the limit of {LARGEST_POSTED_BYTES:,} bytes")
    return terms


def with_jobs(scenario: Scenario, posted: Sequence[Posted]) -> Scenario:
    jobs = (*(scenario.jobs or ()), *(_job_in(orjson.dumps(terms)) for terms in posted))
    return scenario.model_copy(update={"jobs": jobs}) if posted else scenario


def reposts(posted: Sequence[Posted]) -> list[Submission]:
    return [Submission(REPOSTED, job=terms, trusted=True) for terms in posted]


@functools.lru_cache(maxsize=MOST_POSTED)
def _job_in(text: bytes) -> Job:
    return validate(Job, orjson.loads(text), "a posted job", recorded=True)


def _as_of(now_s: float, given: Posted, scenario: Scenario) -> Job:
    if isinstance(given.get("mission"), str):
        given = job_from_text(given, scenario.map.waypoints, "job")
    posting = validate(_Posting, given, "job")
    at_s = max(posting.at_s, round(now_s + posting.in_s, 3))
    if posting.due_in_s and posting.due_s:
        raise InputError("job: give `due_s` or `due_in_s`, not both")
    if posting.due_s and posting.due_s <= at_s:
        raise InputError(f"job: due_s: the run is at {at_s:g} s already; `due_in_s` counts from the job's release")
    times = {"at_s": at_s, "due_s": at_s + posting.due_in_s if posting.due_in_s else posting.due_s}
    return validate(Job, {key: getattr(posting, key) for key in Job.model_fields} | times, "job")
