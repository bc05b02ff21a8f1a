// The run's score so far, as its summary counts it.

import { byId, make } from "./dom.js";
import { on } from "./store.js";

const HARM = { collisions: "Collisions", separation_losses: "Separation losses", flat_batteries: "Flat batteries", off_site_landings: "Off-site landings" };

const figure = (count, name) => make("span", make("b", count?.toLocaleString("en") ?? "–"), name && make("small", ` ${name}`));

const counter = (title, figures, look = "") => make(`div.${look}`, make("dt", title), make("dd", figures));

const breakdown = (counts, names) => names.map((name) => figure(counts?.[name], name.toLowerCase()));

export function mountCounters() {
  on("run details", ({ details }) => {
    const score = details?.score ?? {};
    byId("counters").replaceChildren(
      counter("Missions", figure(score.missions)),
      ...Object.entries(HARM).map(([name, title]) => counter(title, figure(score[name]), score[name] ? "harm" : "")),
      counter("Decisions", breakdown(score.decisions, ["ACCEPTED", "OVERRIDDEN", "REJECTED", "FALLBACK"])),
      counter("Encounters resolved by", breakdown(score.encounters, ["MODEL", "RULE", "BACKSTOP", "UNAIDED"])),
    );
  });
}
