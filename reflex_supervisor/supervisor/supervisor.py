"""The supervisor's step function: state and the model's replies in; intents, requests and decisions out."""

from reflex_supervisor.core.frames import Commands, FleetState, Header, Intents, cite
from reflex_supervisor.core.goals import Goal, GoalKind
from reflex_supervisor.core.ports import ModelReply, SupervisorOutput
from reflex_supervisor.core.posted_jobs import with_jobs
from reflex_supervisor.core.records import Decision, Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.submissions import HANDOVER, Handover, Spent, Submission
from reflex_supervisor.core.vocabulary import TICK_S, Action, Standing
from reflex_supervisor.supervisor import amendments, guidance, progress
from reflex_supervisor.supervisor.actions import ACTIONS, execute
from reflex_supervisor.supervisor.chargers import Chargers
from reflex_supervisor.supervisor.consultation import Consultation
from reflex_supervisor.supervisor.dispatch.desk import JobDesk
from reflex_supervisor.supervisor.dispatch.intake import JobIntake
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.desk import GoalDesk
from reflex_supervisor.supervisor.inbox import Inbox
from reflex_supervisor.supervisor.missions import Missions
from reflex_supervisor.supervisor.raid import HostilePlanner
from reflex_supervisor.supervisor.rules.catalog import load_rulebook
from reflex_supervisor.supervisor.rules.rulebook import TICKS_PER_FORECAST, Rulebook
from reflex_supervisor.supervisor.stalls import report_stalls

_NOTHING_SPENT = Spent()


class Supervisor:
    def __init__(self, info: RunInfo, generation: int, rulebook: Rulebook | None = None) -> None:
        self._run_id, self._generation, self._seq = info.run_id, generation, 0
        self._names, self._rulebook = info.scenario.names, rulebook or load_rulebook(info.settings.rules)
        self._charges = not info.settings.link_kind.is_real
        self.fleet = Fleet(info, avoids_wind=self._rulebook.plans_ahead)
        self._missions = Missions(self.fleet, self._rulebook)
        self._consultation = Consultation(self.fleet, self._rulebook) if info.settings.model != "none" else None
        self._goals = GoalDesk(self.fleet)
        if info.scenario.map.chargers and self._charges:
            self.fleet.chargers = Chargers(self.fleet)
        if info.scenario.jobs is not None and any(drone.takes_jobs for drone in info.scenario.drones):
            self.fleet.dispatch = JobDesk(self.fleet, self._goals.loans)
        self.jobs = JobIntake(self.fleet)
        self._inbox = Inbox(self._goals.take, self.jobs.take, self._take_over)
        self._allowance = self._consultation.allowance if self._consultation else None
        self._raid = HostilePlanner(self.fleet, raid) if (raid := info.settings.faults.raid) else None
        self._stale_s = float(self.fleet.airspace.site.stale_s)
        self._tick_rules = {is_reviewing: self._rulebook.tick_rules(is_reviewing) for is_reviewing in (False, True)}
        self._no_commands = Commands.zeros(len(self._names))

    def step(
        self, now_s: float, state: FleetState, commands: Commands | None, replies: list[ModelReply]
    ) -> SupervisorOutput:
        fleet, inputs = self.fleet, cite(state, now_s) + cite(commands, now_s)
        header = Header(self._run_id, self._generation, self._seq, now_s, *inputs, fleet.info.revision)
        fleet.now_s, fleet.is_reviewing = now_s, self._seq % TICKS_PER_FORECAST == 0
        fleet.state.matrix[...] = state.matrix
        fleet.state.contacts = state.contacts
        fleet.clock.follow(state.header.time_s, state)
        if self._raid and self._raid.replaces_the_supervisor():
            return self._raided(self._raid, header)
        commands = self._current(commands)
        events = self._follow(commands) + self._inbox.serve(now_s)
        for submission in self._raid.goals() if self._raid else ():
            self._goals.take(submission)
        self._goals.plan()
        events += self._dispatch()
        decisions: list[Decision] = []
        if self._consultation:
            decisions, advice = self._consultation.hear(replies, header)
            events += advice
        events += self._apply_rules()
        intents = Intents.zeros(len(self._names))
        intents.header = header
        events += self._steer(intents)
        statuses = self._goals.steer(intents, commands, events, decisions)
        requests = self._consultation.ask(self._seq) if self._consultation else []
        self._seq += 1
        return SupervisorOutput(intents, requests, decisions, events, self._inbox.receipt(header, statuses))

    def submit(self, submissions: list[Submission]) -> None:
        """Goals and jobs, for the next step."""
        self._inbox.waiting += submissions

    def handover(self) -> Handover:
        """Submit it to the next supervisor, should this one end."""
        return Handover(self._goals.forbidden, self._allowance.spent if self._allowance else _NOTHING_SPENT)

    def amend(self, info: RunInfo) -> None:
        """Between two steps."""
        if info.revision != self.fleet.info.revision:
            scenario = with_jobs(info.scenario, self.jobs.posted)
            amendments.adopt(self.fleet, info.model_copy(update={"scenario": scenario}))

    def open_requests(self) -> dict[int, str]:
        """The drone that each unanswered request is about, by the request's id."""
        return self._consultation.open_requests() if self._consultation else {}

    def _raided(self, raid: HostilePlanner, header: Header) -> SupervisorOutput:
        intents, events = Intents.zeros(len(self._names)), self._inbox.serve(self.fleet.now_s)
        intents.header, self._seq = header, self._seq + 1
        raid.steer(intents)
        return SupervisorOutput(intents, [], [], events, self._inbox.receipt(header, []))

    def _take_over(self, submission: Submission) -> tuple[bool, str]:
        handover = submission.handover or Handover()
        for name in handover.forbidden_goals:
            self._goals.take(Submission(HANDOVER, Goal(name, GoalKind.FORBID)))
        if self._allowance:
            self._allowance.add(handover.spent)
        return True, ""

    def _current(self, commands: Commands | None) -> Commands:
        if commands is None or self.fleet.now_s - commands.header.time_s > self._stale_s:
            commands = self._no_commands  # the vehicles echo the operator's orders
            commands.standing[:] = self.fleet.state.standing
        return commands

    def _follow(self, commands: Commands) -> list[Event]:
        fleet, (plans, performance, _, _), site = self.fleet, self.fleet.physics, self.fleet.airspace.constants.rows
        doubt = self._rulebook.readings_doubted
        milestones = progress.follow(
            fleet.now_s, fleet.state.rows, commands.rows, plans, fleet.routes, doubt, self._charges, performance, site
        )
        events = []
        for milestone, index in milestones:
            events += self._missions.handle(milestone, index)
        if fleet.is_reviewing:
            self._missions.stand_down_the_finished()
            fleet.look_over_the_ground()
            if self._rulebook.plans_ahead:
                fleet.assess()
        return events

    def _dispatch(self) -> list[Event]:
        fleet, events = self.fleet, self.jobs.news()
        if fleet.dispatch and not self.jobs.is_catching_up() and fleet.is_reviewing:
            events += fleet.dispatch.step(self._rulebook.dispatch)
        if fleet.chargers and fleet.is_reviewing:
            events += fleet.chargers.step()
        return events

    def _apply_rules(self) -> list[Event]:
        events, ruled = [], set()
        for rule in self._tick_rules[self.fleet.is_reviewing]:
            for index, ruling in rule(self.fleet):
                if index in ruled:
                    continue
                if (
                    self.fleet.plans.standing.item(index) == Standing.FLY
                    or not ACTIONS[ruling.action].stops_the_mission
                ):
                    ruled.add(index)
                    execute(self.fleet, index, ruling)
                    events += self._report([index], ruling.rule, ruling.action)
                elif ruling.renews_order:
                    events += self._missions.follow_order(index)
        return events

    def _steer(self, intents: Intents) -> list[Event]:
        fleet, rulebook, events = self.fleet, self._rulebook, []
        for rule in rulebook.steering:
            if self._seq % rule.every_ticks == 0:
                events += self._report(rule.apply(fleet), rule.name, rule.action)
        if fleet.is_reviewing:
            events += report_stalls(fleet, TICKS_PER_FORECAST * TICK_S)
        now_s, state, (plans, performance, _, _) = fleet.now_s, fleet.state.rows, fleet.physics
        site = fleet.airspace.constants.rows
        standoff_m = float(fleet.thresholds.standoff_m) if rulebook.standoff else 0.0
        began = guidance.steer(
            now_s, state, plans, fleet.routes, intents.rows, standoff_m, rulebook.plans_ahead, performance, site
        )
        return events + self._report(began, rulebook.standoff, Action.HOLD) if began else events

    def _report(self, drones: list[int], rule: str | None, action: Action) -> list[Event]:
        now_s = self.fleet.now_s
        return [
            Event(EventKind.RULE, now_s, (self._names[index],), {"rule": rule, "executed": action}) for index in drones
        ]
