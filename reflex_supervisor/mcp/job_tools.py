"""The tools for jobs. Each docstring is what the agent reads."""

import math
from typing import Annotated

from pydantic import Field

from reflex_supervisor.analysis.counting.job_tally import board_rows
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.posted_jobs import NO_JOB_DRONES, accept_job
from reflex_supervisor.core.scenario import Job, Name
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.gate.effects import work_lines
from reflex_supervisor.mcp.commands import MOST_WAYPOINTS, Number, ProposedOrder, ToolCommand, Waypoint
from reflex_supervisor.mcp.fleet_view import Snapshot
from reflex_supervisor.mcp.reads import Json, Read


class ListJobs(Read):
    """The jobs: those under way, those that wait, and the latest to end, with the day's totals."""

    limit: int = Field(default=30, ge=1, le=200)

    def answer(self, fleet: Snapshot) -> Json:
        now_s = fleet.state.header.time_s
        return {
            "time_s": round(now_s, 1),
            **fleet.jobs.totals(now_s),
            "jobs": board_rows(fleet.jobs, now_s, self.limit),
        }


class PostJob(ToolCommand):
    """Add a job, for whichever launched drone without a mission the dispatcher chooses. It cannot be withdrawn."""

    name: Name
    waypoints: list[Waypoint] = Field(min_length=1, max_length=MOST_WAYPOINTS)
    value: Annotated[float, Number] = Field(default=1, ge=0, le=1e9, description="earned if it is done on time")
    due_in_s: Annotated[float, Number] | None = Field(default=None, ge=1, le=1e9, description="from when it is posted")
    airframe: Name | None = Field(default=None, description="the only one that can do it")

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        scenario, points = fleet.info.scenario, [(float(point.x), float(point.y)) for point in self.waypoints]
        steps = [
            {"to": list(place)} | point.level(scenario.cruise_altitude) | point.as_step()
            for place, point in zip(points, self.waypoints, strict=True)
        ]
        job = self.model_dump(include={"name", "value", "due_in_s", "airframe"}, exclude_none=True) | {"mission": steps}
        pads = [drone.pad for drone in scenario.drones if drone.takes_jobs]
        objection, lines = None if pads else NO_JOB_DRONES, []
        try:
            known = scenario.model_copy(update={"jobs": tuple(fleet.jobs.every_job(scenario))})
            lines = work_lines(scenario, Job.model_validate(accept_job(known, [], job, None)))
        except InputError as error:
            objection = objection or str(error)
        due = f"due {self.due_in_s:g} s after it is posted" if self.due_in_s else "with no due time"
        effect = (
            "A launched drone without a mission flies this job, and TAKES OFF for it if it is parked.",
            f"It is worth {self.value:g}, {due}:",
            *lines,
        )
        farthest_m = max(min((math.dist(pad, point) for pad in pads), default=0.0) for point in points)
        submission = Submission("", job=job)
        return ProposedOrder(submission, None, effect, objection=objection, requested_m=farthest_m, current_m=0.0)
