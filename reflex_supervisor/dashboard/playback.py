"""Loads a recording onto a board. The page can show its beginning while the rest is read."""

from reflex_supervisor.analysis.counting.encounters import Encounter
from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.topics import STATE, TRUTH
from reflex_supervisor.dashboard.archive import Archive, Json
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.intake import SHOWN, Intake
from reflex_supervisor.recording.reader import Run

SCORE_EVERY_S = 1.0


def load_recording(run: Run, board: Board) -> None:
    encounters: list[Json] = []

    def note(met: Encounter) -> None:
        harms = [{"time_s": round(time_s, 1), "outcome": outcome.name} for time_s, outcome in met.harms]
        outcome = "STILL_OPEN" if met.is_open and not harms else met.outcome.name
        drones = met.first, met.second
        encounters.append({"drones": drones, "time_s": round(met.time_s, 1), "outcome": outcome, "harms": harms})

    archive = Archive(run.info)
    intake, scorekeeper = Intake(archive, forgets=False), Scorekeeper(run.info, on_encounter=note)
    board.archive, board.phase = archive, Phase.LOADING
    scored_s = 0.0
    for topic, message in run.messages(*SHOWN, TRUTH):
        if topic is STATE and isinstance(message, FleetState) and message.header.time_s > scored_s:
            archive.add_score(scorekeeper.summary())  # of the tick that has just ended
            scored_s = (message.header.time_s // SCORE_EVERY_S + 1) * SCORE_EVERY_S
        scorekeeper.observe(topic, message)
        intake.observe(topic, message)
    scorekeeper.finish()
    archive.add_score(scorekeeper.summary())
    board.encounters = sorted(encounters, key=lambda encounter: encounter["time_s"])
    board.problems, board.phase = run.problems, Phase.RECORDED
