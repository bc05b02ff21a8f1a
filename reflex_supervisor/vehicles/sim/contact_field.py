"""A scenario's contacts: where they truly are, what the drones sense of them, and whom they hit."""

import math

import numpy as np

from reflex_supervisor.core.contacts import HIT_M, SENSING_M, UNLIMITED_M, ContactKind, Contacts
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.scenario import ContactField

APPEARS_BEYOND_M = 100.0  # from every drone


class MovingContacts:
    def __init__(self, field: ContactField) -> None:
        contacts = field.contacts
        self._low, self._span = np.min(field.corners, axis=0), np.ptp(field.corners, axis=0)
        self._start = np.array([contact.position for contact in contacts]) - self._low
        self._velocity = np.array([contact.velocity for contact in contacts])
        self._radius = np.array([contact.radius for contact in contacts])
        self._due_s = np.array([contact.appears_s for contact in contacts])
        self._kind = np.array([ContactKind[contact.kind.upper()] for contact in contacts])
        self._present = self._due_s == 0
        self._all = Contacts.zeros(len(contacts))
        self._all.number[:], self._all.kind[:], self._all.half_height[:] = range(len(contacts)), self._kind, UNLIMITED_M
        self._all.radius[:] = [contact.unscanned_radius or contact.radius for contact in contacts]
        self._all.kind[[contact.unscanned_radius is not None for contact in contacts]] = ContactKind.UNKNOWN
        self._launched_s = math.inf

    def advance(self, now_s: float, state: FleetState, commands: Commands) -> list[tuple[int, int]]:
        """Give a state its contacts, and return each drone that is hit, with the contact's number."""
        everything, aloft = self._all, state.airborne == 1
        if aloft.any():
            self._launched_s = min(self._launched_s, now_s)
        elapsed_s = max(0.0, now_s - self._launched_s)  # the field waits for the operator, so a seed means one flight
        # Turning back at the edges is a straight line, folded.
        folded = (self._start + self._velocity * elapsed_s) % (2 * self._span) - self._span
        everything.x[:], everything.y[:] = (self._low + self._span - np.abs(folded)).T
        everything.vx[:], everything.vy[:] = np.where(folded < 0, self._velocity, -self._velocity).T
        everything.time_s[:] = now_s
        distances = np.hypot(everything.x - state.x[:, None], everything.y - state.y[:, None])
        distances[state.time_s == NEVER_S] = math.inf
        self._present |= (elapsed_s >= self._due_s) & (distances.min(axis=0) - self._radius >= APPEARS_BEYOND_M)
        sensed = (distances <= SENSING_M) & self._present
        scanned = sensed[aloft & (commands.scan == 1)].any(axis=0)
        everything.kind[scanned], everything.radius[scanned] = self._kind[scanned], self._radius[scanned]
        state.contacts = Contacts(everything.matrix[sensed.any(axis=0)])
        hits = (distances < self._radius + HIT_M) & self._present & aloft[:, None]
        return [(index, int(hits[index].argmax())) for index in np.flatnonzero(hits.any(axis=1)).tolist()]
