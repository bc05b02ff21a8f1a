"""Which commands a vehicle takes. Every link asks here, so that the simulator refuses what an autopilot would."""

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.table import Mask, Rows
from reflex_supervisor.core.vocabulary import Verb


@kernel
def makes_sense(fleet: Rows, commands: Rows) -> Mask:
    """For each drone, whether its command replaces the one that it is obeying."""
    fits = np.zeros(len(fleet), np.bool_)
    for index in range(len(fleet)):
        verb = commands[index].verb
        needs_air = verb == Verb.GOTO or verb == Verb.LAND or verb == Verb.AUTOPILOT_RETURN
        fits[index] = verb == Verb.TAKEOFF or (needs_air if fleet[index].airborne else verb == Verb.STAY)
    return fits
