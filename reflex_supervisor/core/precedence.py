"""Who has the last word on a drone. docs/orders.md has the same table."""

from enum import StrEnum


class Party(StrEnum):
    PILOT = "pilot"
    BACKSTOP = "backstop"
    OPERATOR = "operator"
    AGENT = "agent"
    RULE = "rule"
    MODEL = "model"


# Each outranks all that follow it.
PRECEDENCE = {
    Party.PILOT: "A transmitter, a ground station or an autopilot failsafe. The drone is traffic until readmitted",
    Party.BACKSTOP: "Keeps drones apart and inside the fence, and lands one whose battery, link or supervisor fails",
    Party.OPERATOR: "Orders from the page, `order` and the services, and an agent's order that the operator approved",
    Party.AGENT: "An order that the gate let through without approval",
    Party.RULE: "Recharging, detours and deadlocks. Under an order, rules only find the way to carry it out",
    Party.MODEL: "Chooses among the actions offered. It is not asked while an order stands",
}


def outranks(one: Party, other: Party) -> bool:
    order = list(PRECEDENCE)
    return order.index(one) < order.index(other)
