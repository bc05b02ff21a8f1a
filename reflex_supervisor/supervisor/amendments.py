"""Takes a revised scenario into the supervisor's plans."""

from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role


def adopt(fleet: Fleet, info: RunInfo) -> None:
    """Missions change only on the ground. A new fence has every route under way led around it again."""
    fence_changed = info.scenario.map.fence != fleet.scenario.map.fence
    fleet.take_scenario(info)
    for index in range(len(fleet.plans)) if fence_changed else ():
        if not (ahead := fleet.remaining(index)):
            continue
        # A landing that was only planned so far is unknown to the backstop, which accepted the fence.
        if ahead[-1].role == Role.ZONE and not fleet.router.ways.allows(ahead[-1][:2]):
            place = ahead[-2].place if len(ahead) > 1 else fleet.place(index)
            ahead[-1] = fleet.landing_at(index, fleet.cheapest_zone(index, place) or fleet.pad(index))
        fleet.set_route(index, ahead)
        fleet.plans.epoch[index] += 1
