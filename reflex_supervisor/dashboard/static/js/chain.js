// One decision, from what the model saw to what the backstop granted.

import { make, meter } from "./dom.js";
import { causeText, clock, fixed, tag, words } from "./words.js";

const UNHINDERED = {
  authority: "Nothing in the way so far",
  reactive: "Nothing in the way",
  off: "The backstop is off, so nothing was checked",
};

const step = (title, ...content) => make("li", make("h3", title), ...content);

const facts = (pairs) =>
  make(
    "p.facts",
    pairs.filter(Boolean).map(([name, value]) => make("span", `${name} `, make("b", value))),
  );

function parsed(request) {
  try {
    return JSON.parse(request) ?? {};
  } catch {
    return {};
  }
}

function trafficTable(traffic, plans) {
  if (!traffic.length) return make("p.muted", "No traffic nearby");
  const head = ["Traffic", "Away", "Closing", "Contact", "Height", "Priority"];
  const rows = traffic.map((other) => {
    const name = plans[other.drone - 1]?.name ?? "?";
    const figures = [
      [other.distance_m, "m"],
      [other.closing_speed_mps, "m/s"],
      [other.seconds_to_contact, "s"],
      [other.altitude_m, "m"],
    ];
    const cells = [
      name,
      ...figures.map(([value, unit]) => fixed(value, 0, unit)),
      other.this_drone_has_priority ? "ours" : "theirs",
    ];
    return make(
      "tr",
      cells.map((cell) => make("td", cell)),
    );
  });
  return make(
    "table.traffic",
    make(
      "tr",
      head.map((name) => make("th", name)),
    ),
    rows,
  );
}

function saw(state = {}, plans) {
  const readings = state.corridor?.readings ?? [];
  return step(
    "The model saw",
    facts([
      ["Battery", `${fixed(state.battery)}%`],
      ["to return", `${fixed(state.battery_needed_to_return)}%`],
      ["Waypoint", fixed(state.next_waypoint?.distance_m, 0, "m")],
      state.in_wind && ["Wind", "yes"],
      readings.length && [
        "Corridor",
        `${readings.at(-1)} now, and in ${readings.filter((reading) => reading === readings.at(-1)).length} of ${readings.length} readings`,
      ],
    ]),
    trafficTable(state.traffic ?? [], plans),
  );
}

function answered(decision, consequences = {}) {
  const probabilities = new Map(Object.entries(decision.probabilities ?? {}));
  const actions = [...new Set([...decision.offered, decision.choice ?? decision.offered[0]])];
  const offers = actions.map((action) => {
    const [share, chosen] = [probabilities.get(action), action === decision.choice];
    const name = `${words(action).slice(0, 40)}${decision.offered.includes(action) ? "" : " (not offered)"}${chosen ? " ◂" : ""}`;
    const row = make(
      chosen ? "div.chosen" : "div",
      make("span", name),
      meter(share ?? 0),
      make("span.number", fixed(share, 2)),
    );
    row.title = decision.offered.includes(action) ? (consequences[action] ?? "") : "";
    return row;
  });
  const beliefs = [
    ["Confidence", decision.confidence, ""],
    ["Conflict", decision.traffic_conflict, ""],
    ["Risk", decision.collision_risk, " / 4"],
    ["Disruption", decision.disruption, " / 4"],
    ["Lasting blockage", decision.persistent_blockage, ""],
  ].filter(([, value]) => value !== null);
  return step(
    ["It was offered, and answered ", make("small", `in ${fixed(decision.latency_s, 2, "s")}`)],
    make("div.offers", offers),
    facts(beliefs.map(([name, value, scale]) => [name, fixed(value, scale ? 1 : 2) + scale])),
    decision.error && make("p.bad", `No usable answer: ${decision.error}`),
  );
}

function ruled(decision, later) {
  return step(
    ["Verdict ", tag(decision.verdict)],
    facts([
      ["Rule", decision.rule ?? "none"],
      ["Executed", decision.executed ? words(decision.executed) : "nothing"],
    ]),
    later &&
      make(
        "p.muted",
        `At ${clock(later.time_s)}, between answers, ${later.detail.rule} ordered: ${words(later.detail.executed)}`,
      ),
  );
}

function move(command, state, names) {
  const verb = names.Verb[command.verb];
  const height = fixed(command.z, 0, "m");
  if (verb !== "GOTO")
    return (
      { NONE: "nothing new", STAY: "stay on the ground", TAKEOFF: `take off to ${height}` }[verb] ??
      words(verb).toLowerCase()
    );
  const metres = Math.hypot(command.x - state.x, command.y - state.y);
  return command.speed && metres >= 0.5 ? `${fixed(metres, 0, "m")} ahead, height ${height}` : `stop, height ${height}`;
}

function granted({ wanted, granted: command, state }, { names, scenario, backstop }) {
  if (!command || !state) return step("The backstop granted", make("p.muted", "No command of that moment is at hand"));
  const cause = names.Cause[command.cause];
  return step(
    "The backstop granted",
    facts([wanted && ["Asked", move(wanted, state, names)], ["Granted", move(command, state, names)]]),
    cause === "NONE"
      ? make("p.muted", UNHINDERED[backstop])
      : make("p.warn", `▲ ${causeText(cause, scenario.drones[command.blocker]?.name)}`),
  );
}

export function chainSteps(chain, run, laterRule) {
  const { state, questions } = parsed(chain.decision.request);
  return [
    saw(state, run.scenario.drones),
    answered(chain.decision, questions?.maneuver?.criteria),
    ruled(chain.decision, laterRule),
    granted(chain, run),
  ];
}
