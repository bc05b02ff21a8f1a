// One decision, from what the model saw to what the backstop granted.

import { contactName } from "./contacts.js";
import { make, meter } from "./dom.js";
import { hindrance, moveText } from "./grants.js";
import { clock, fixed, tag, words } from "./words.js";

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

const row = (kind, cells) =>
  make(
    "tr",
    cells.map((cell) => make(kind, cell)),
  );

const table = (head, rows) =>
  make(
    "table.traffic",
    row("th", head),
    rows.map((cells) => row("td", cells)),
  );

function trafficTable(traffic, plans) {
  if (!traffic.length) return make("p.muted", "No traffic nearby");
  const rows = traffic.map((other) => [
    plans[other.drone - 1]?.name ?? "?",
    fixed(other.distance_m, 0, "m"),
    fixed(other.closing_speed_mps, 0, "m/s"),
    fixed(other.seconds_to_contact, 0, "s"),
    fixed(other.altitude_m, 0, "m"),
    other.this_drone_has_priority ? "ours" : "theirs",
  ]);
  return table(["Traffic", "Away", "Closing", "Contact", "Height", "Priority"], rows);
}

function contactTable(contacts) {
  const rows = contacts.map(({ degrees_right_of_course: degrees, ...contact }) => [
    `${contactName(contact.contact)} ${words(contact.kind).toLowerCase()}`,
    fixed(contact.distance_m, 0, "m"),
    `${Math.abs(degrees)}° ${degrees < 0 ? "left" : "right"}`,
    `${fixed(contact.closest_approach_m, 0, "m")} in ${fixed(contact.seconds_to_closest_approach, 0, "s")}`,
  ]);
  return table(["Contact", "Away", "Bearing", "Closest"], rows);
}

/** The rationale is for the reader: the model was given only the figures above it. */
function adviceNote({ prefer, avoid, clearance_m: clearance, age_s: age }, record) {
  return make(
    "div.advice",
    make(
      "p.advised",
      make("b", `◆ System 2 advice${record ? ` ${record.revision}` : ""}`),
      `, asked ${fixed(age, 1, "s")} before`,
    ),
    facts([
      prefer && ["Prefer", words(prefer)],
      avoid && ["Avoid", words(avoid)],
      ["Clearance", fixed(clearance, 0, "m")],
    ]),
    record?.rationale && make("p.muted", `Not shown to the model: “${record.rationale}”`),
  );
}

function saw(state = {}, plans, advice) {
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
    state.contacts && contactTable(state.contacts),
    state.advice && adviceNote(state.advice, advice),
  );
}

/** A model in charge is given facts beside the words. */
function consequenceOf(offer) {
  if (typeof offer === "string") return offer;
  const { effect, ...facts } = offer;
  return [effect, ...Object.entries(facts).map(([name, value]) => `${words(name)}: ${value ?? "none"}`)].join("\n");
}

function answered(decision, consequences = {}) {
  const probabilities = new Map(Object.entries(decision.probabilities ?? {}));
  const actions = [...new Set([...decision.offered, decision.choice ?? decision.offered[0]])];
  const offers = actions.map((action) => {
    const [share, chosen] = [probabilities.get(action), action === decision.choice];
    const name = `${words(action).slice(0, 40)}${decision.offered.includes(action) ? "" : " (not offered)"}${chosen ? " ◂" : ""}`;
    const offer = make(
      chosen ? "div.chosen" : "div",
      make("span", name),
      meter(share ?? 0),
      make("span.number", fixed(share, 2)),
    );
    offer.title = decision.offered.includes(action) ? consequenceOf(consequences[action] ?? "") : "";
    return offer;
  });
  const beliefs = [
    ["Confidence", decision.confidence, ""],
    ["Conflict", decision.traffic_conflict, ""],
    ["Risk", decision.collision_risk, " / 4"],
    ["Disruption", decision.disruption, " / 4"],
    ["Lasting blockage", decision.persistent_blockage, ""],
    ...Object.entries(decision.other_answers ?? {}).map(([name, value]) => [name, value, ""]),
  ].filter(([, value]) => value !== null);
  return step(
    ["It was offered, and answered ", make("small", `in ${fixed(decision.latency_s, 2, "s")}`)],
    make("div.offers", offers),
    facts(beliefs.map(([name, value, scale]) => [name, fixed(value, scale ? 1 : 2) + scale])),
    decision.advice_asked !== null && make("p.advised", "Below the threshold, so System 2 was asked"),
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

function granted({ wanted, granted: command, state }, run) {
  const { names, scenario } = run;
  const title = run.backstop === "off" ? "Sent to the drone at that moment" : "The backstop granted at that moment";
  if (!command || !state) return step(title, make("p.muted", "No command of that moment is at hand"));
  const [why, look] = hindrance(names.Cause[command.cause], scenario.drones[command.blocker]?.name, false, run);
  const given = { ...command, stops: wanted?.speed === 0 };
  return step(
    title,
    facts([wanted && ["Asked", moveText(wanted, state, names)], ["Granted", moveText(given, state, names)]]),
    make(`p.${look}`, why),
  );
}

export function chainSteps(chain, run, laterRule) {
  const { state, questions } = parsed(chain.decision.request);
  return [
    saw(state, run.scenario.drones, chain.advice),
    answered(chain.decision, questions?.maneuver?.criteria),
    ruled(chain.decision, laterRule),
    granted(chain, run),
  ];
}
