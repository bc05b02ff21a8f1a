"""The routes. The page asks for each frame when it is ready for it, so nothing is ever queued for a browser."""

import asyncio
import time
from pathlib import Path
from typing import Annotated, TypeVar

import orjson
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from reflex_supervisor.core.amendments import revise
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.input_files import Strict, validate
from reflex_supervisor.core.records import OrderKind
from reflex_supervisor.core.submissions import Submission, new_submission
from reflex_supervisor.dashboard import controls, views
from reflex_supervisor.dashboard.archive import Archive
from reflex_supervisor.dashboard.board import Board, Operator, Phase
from reflex_supervisor.dashboard.ground_view import ground_view, without_rasters
from reflex_supervisor.dashboard.holds import HoldRoutes
from reflex_supervisor.dashboard.vehicle_panel import vehicle_panel
from reflex_supervisor.gate.effects import mission_lines
from reflex_supervisor.models.bodies import BodyError, read_body
from reflex_supervisor.runtime.live.orders import ORDER_LIFETIME_S

MAX_BODY_BYTES = 4096

Body = TypeVar("Body", bound=Strict)


class Routes:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._resetting = asyncio.Lock()

    def run(self, request: Request) -> Response:
        return _json(views.describe(self._board, self._archive()) | {"operator": request.state.is_operator})

    async def frame(self, moment: Annotated[views.TimeQuery, Query()]) -> Response:
        archive = self._board.archive
        revision = archive.revision_at(moment.t) if archive else 0
        return _json(views.fleet_frame(self._board, moment) | {"revision": revision})

    def scenario(self, revision: int) -> Response:
        archive = self._archive()
        if (amendment := archive.amendments.get(revision)) is None:
            raise HTTPException(404, "this run has no such revision")
        scenario = revise(archive.info, amendment).scenario
        changed = [{"drone": name, "lines": mission_lines(scenario, name)} for name in amendment.missions]
        revised = {"scenario": without_rasters(scenario), "changed_missions": changed}
        return _json({"run_id": archive.info.run_id, "revision": revision} | revised)

    def ground(self) -> Response:
        info = self._archive().info
        return _json({"run_id": info.run_id} | ground_view(info.scenario.map))

    def scenario_defaults(self, name: str) -> Response:
        present = self._operator(controls.RESET).scenario
        assert present
        return _json(controls.scenario_defaults(name, present, self._archive().info.settings))

    def details(self, focus: Annotated[views.Focus, Query()]) -> Response:
        return _json(views.details(self._archive(), focus))

    def encounters(self) -> Response:
        return _json({"encounters": self._board.encounters, "problems": self._board.problems})

    def export(self) -> Response:
        archive = self._archive()
        headers = {"content-disposition": f'attachment; filename="run-{archive.info.started:%Y%m%d-%H%M%S}.json"'}
        return StreamingResponse(views.export(self._board, archive), headers=headers, media_type="application/json")

    async def order(self, kind: OrderKind, request: Request) -> Response:
        wish = await _read(request, controls.OrderRequest)
        answer = (await asyncio.wrap_future(self._operator(kind).order(kind, wish.drone, wish.revision))).detail
        return JSONResponse(
            {name: answer[name] for name in ("message", "exceptions")}, 200 if answer["accepted"] else 409
        )

    async def goal(self, request: Request) -> Response:
        wish = await _read(request, controls.GoalRequest)
        return await self._submit(controls.GOAL, new_submission("operator", wish.as_goal()))

    async def job(self, request: Request) -> Response:
        job = (await _read(request, controls.JobRequest)).model_dump(exclude_none=True)
        return await self._submit(controls.JOB, new_submission("operator", job=job))

    async def pace(self, request: Request) -> Response:
        wish, board = await _read(request, controls.PaceRequest), self._board
        operator = self._operator(controls.PACE)
        if wish.speed and wish.speed > max(controls.allowed_speeds(self._archive().info.settings)):
            raise InputError("this model answers in real time, so the run cannot go faster")
        operator.pace(wish.speed or board.speed, board.paused if wish.paused is None else wish.paused)
        return _say(200, "asked the simulator")

    async def reset(self, request: Request) -> Response:
        wish = await _read(request, controls.ResetRequest)
        async with self._resetting:
            operator, settings = self._operator(controls.RESET), self._archive().info.settings
            assert operator.scenario
            operator.reset(
                *await asyncio.to_thread(controls.check_reset, wish, operator.scenario, settings, self._board.speed)
            )
        return _say(200, "starting a new run")

    async def _submit(self, control: str, submission: Submission) -> Response:
        answer = (await asyncio.wrap_future(self._operator(control).submit(submission))).detail
        return _say(200 if answer["accepted"] else 409, answer["message"])

    def _archive(self) -> Archive:
        if self._board.archive is None:
            raise HTTPException(503, "no run has begun yet")
        return self._board.archive

    def _operator(self, control: str) -> Operator:
        board, link = self._board, self._archive().info.settings.link
        if board.operator is None:
            raise HTTPException(409, "a recording takes no orders")
        if control not in controls.offered(board):
            raise HTTPException(409, f"there is no {control} control in this run, on the {link} link")
        if control != controls.RESET and board.phase is not Phase.LIVE:
            raise HTTPException(409, "no run is under way")
        if board.phase is Phase.ENDED and not board.stays:
            raise HTTPException(409, "the run has ended, and this server with it")
        return board.operator


def make_app(board: Board, token: str) -> FastAPI:
    app, routes = FastAPI(openapi_url=None, dependencies=[Depends(_refuse_if_late)]), Routes(board)
    holds = HoldRoutes(board, token)
    app.get("/api/run")(routes.run)
    app.get("/api/ground")(routes.ground)
    app.get("/api/frame")(routes.frame)
    app.get("/api/vehicles")(lambda: _json(vehicle_panel(board)))
    app.get("/api/details")(routes.details)
    app.get("/api/encounters")(routes.encounters)
    app.get("/api/export")(routes.export)
    app.post("/api/fleet/{kind}")(routes.order)
    app.post("/api/goal")(routes.goal)
    app.post("/api/job")(routes.job)
    app.post("/api/pace")(routes.pace)
    app.post("/api/reset")(routes.reset)
    app.get("/api/scenario_defaults")(routes.scenario_defaults)
    app.get("/api/scenario")(routes.scenario)
    app.get("/api/holds")(holds.overview)
    app.post("/api/holds/{hold_id}/{answer}")(holds.resolve)
    app.post("/api/agents/{change}")(holds.freeze)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.exception_handler(HTTPException)(lambda _, error: _say(error.status_code, error.detail))
    app.exception_handler(InputError)(lambda _, error: _say(400, str(error)))
    app.exception_handler(RunError)(lambda _, error: _say(504, str(error)))
    app.exception_handler(BodyError)(lambda _, error: _say(error.status, str(error)))
    app.exception_handler(ClientDisconnect)(lambda *_: _say(408, "the client has gone"))
    app.exception_handler(RequestValidationError)(
        lambda _, error: _say(400, "{loc[1]}: {msg}".format(**error.errors()[0]))
    )
    return app


async def _refuse_if_late(sent_s: float | None = None) -> None:
    """The page dates each change by our clock, since one may wait in the socket while this process is frozen."""
    if sent_s is not None and not time.monotonic() - sent_s <= ORDER_LIFETIME_S:
        raise HTTPException(408, "it reached the server too late, and was not carried out")


async def _read(request: Request, kind: type[Body]) -> Body:
    body = await read_body(request.stream(), None, MAX_BODY_BYTES)
    try:
        return validate(kind, orjson.loads(body or b"{}"), "request")
    except orjson.JSONDecodeError as error:
        raise InputError(f"request: the body is not JSON: {error.msg}") from None


def _json(content: object) -> Response:
    return Response(views.to_json(content), media_type="application/json")


def _say(status: int, message: str) -> Response:
    return JSONResponse({"message": message}, status)
