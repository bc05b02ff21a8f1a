"""The route behind the page's preflight and health panel."""

import time
from typing import Any

from reflex_supervisor.dashboard.board import Board


def vehicle_panel(board: Board) -> dict[str, Any]:
    """`expected` is false where no report will ever come: in a recording, and on the kinematic link."""
    archive, report = board.archive, board.vehicles
    return {
        "expected": archive is None
        or (board.operator is not None and not archive.info.settings.link_kind.is_kinematic),
        "report": report.model_dump() if report else None,
        "age_s": time.monotonic() - board.vehicles_heard_s,
    }
