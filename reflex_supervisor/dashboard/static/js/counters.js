// The run's score so far, as its summary counts it.

import { byId, make } from "./dom.js";
import { on } from "./store.js";
import { clock } from "./words.js";

const BEHIND_S = 4; // the recorder keeps a live score, and may have stopped
const HARM = {
  separation_losses: "Separation losses",
  flat_batteries: "Flat batteries",
  off_site_landings: "Off-site landings",
};

const figure = (count, name) =>
  make("span", make("b", count?.toLocaleString("en") ?? "–"), name && make("small", ` ${name}`));

const counter = (title, figures, look = "") => make(`div.${look}`, make("dt", title), make("dd", figures));

const breakdown = (counts, names) => names.map((name) => figure(counts?.[name], name.toLowerCase()));

function collisions(score, { contacts }) {
  const [drones, hits] = [score.collisions, score.contact_collisions];
  const figures = contacts || hits ? [figure(drones, "drone"), figure(hits, "contact")] : figure(drones);
  return counter("Collisions", figures, drones || hits ? "harm" : "");
}

function groundHarm(score, { map }) {
  if (!map.terrain && !map.obstacles.length && !map.no_landing_areas.length) return [];
  const [strikes, landings] = [score.ground_strikes, score.forbidden_landings];
  const figures = [figure(strikes, "strikes"), figure(landings, "forbidden landings")];
  return [counter("Ground", figures, strikes || landings ? "harm" : "")];
}

function fenceHarm({ fence_crossings: crossings }, { map }) {
  return map.fence || crossings ? [counter("Fence crossings", figure(crossings), crossings ? "harm" : "")] : [];
}

export function mountCounters() {
  on("run details", ({ run, details, frame }) => {
    const score = details?.score ?? {};
    const behind = details?.time_s - score.sim_seconds > BEHIND_S * Math.max(frame?.speed ?? Infinity, 1);
    const [title, earned] = run.scenario.jobs ? ["Score", score.score] : ["Missions", score.missions];
    byId("counters").classList.toggle("behind", behind);
    byId("counters").replaceChildren(
      counter(behind ? `Counted until ${clock(score.sim_seconds, 0)}. ${title}` : title, figure(earned)),
      collisions(score, run.scenario),
      ...fenceHarm(score, run.scenario),
      ...groundHarm(score, run.scenario),
      ...Object.entries(HARM).map(([name, title]) => counter(title, figure(score[name]), score[name] ? "harm" : "")),
      counter("Decisions", breakdown(score.decisions, ["ACCEPTED", "OVERRIDDEN", "REJECTED", "FALLBACK"]), "wide"),
      counter("Encounters resolved by", breakdown(score.resolved_by, ["MODEL", "RULE", "BACKSTOP", "UNAIDED"]), "wide"),
    );
  });
}
