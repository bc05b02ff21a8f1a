"""`post-jobs`: a CSV file's jobs to a running fleet."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from reflex_supervisor.cli import options
from reflex_supervisor.cli.order import ask_for_token
from reflex_supervisor.core.errors import InputError, RunError

AT_ONCE = 20


def post_jobs(
    file: Annotated[Path, Argument(metavar="FILE.csv", help="With the columns name and mission, at least.")],
    namespace: Annotated[str | None, Option(help="The fleet's ROS namespace.")] = None,
    as_json: options.Json = False,
) -> None:
    """Give a running fleet the jobs of a CSV file, whose times count from now; exit 1 if any is refused.

    Real vehicles need the operator's token, from REFLEX_OPERATOR_TOKEN or typed at a prompt.
    """
    from reflex_supervisor.core.input_files import read_text
    from reflex_supervisor.core.job_files import read_jobs
    from reflex_supervisor.core.posted_jobs import MOST_POSTED
    from reflex_supervisor.core.submissions import new_submission
    from reflex_supervisor.runtime.live.network import require_ros

    read_text(file)  # a missing file is named before any fleet is looked for
    require_ros()
    from reflex_supervisor.nodes.client import FleetClient

    answers = []
    with FleetClient("operator", namespace) as client:
        scenario = client.info.scenario
        jobs = read_jobs(file, scenario.map.waypoints, scenario.airframes)
        if len(jobs) > MOST_POSTED:
            raise InputError(f"{file}: a run takes at most {MOST_POSTED:,} posted jobs; put more in its scenario")
        token = ask_for_token() if client.info.settings.link_kind.is_real else ""
        for first in range(0, len(jobs), AT_ONCE):
            batch = jobs[first : first + AT_ONCE]
            terms = (
                job.model_dump(mode="json", exclude_defaults=True, exclude={"at_s", "due_s"})
                | {"in_s": job.at_s, "due_in_s": job.due_s and job.due_s - job.at_s}
                for job in batch
            )
            sent = [client.send(new_submission("operator", job=keys), token) for keys in terms]
            for job, answer in zip(batch, sent, strict=True):
                try:
                    detail = answer.result().detail
                except RunError as error:
                    detail = {"accepted": False, "message": str(error)}
                answers.append({"job": job.name, "accepted": detail["accepted"], "message": detail["message"]})
    refused = [answer for answer in answers if not answer["accepted"]]
    lines = [f"{answer['job']} refused: {answer['message']}" for answer in refused]
    print(
        json.dumps({"jobs": answers})
        if as_json
        else "\n".join([*lines, f"{len(jobs) - len(refused)} of {len(jobs)} posted"])
    )
    if refused:
        raise Exit(1)
