// Numbers and the fleet's vocabulary, as people read them.

import { make } from "./dom.js";

export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const words = (name) =>
  capital(
    String(name ?? "")
      .toLowerCase()
      .replaceAll("_", " "),
  );

/** An acknowledgement begins with its order's kind. */
export const answerText = (message) => message.replace(/^\w+(?=:)/, words);

export const adviserName = (name) => (name === "scripted" ? `${name} (stand-in)` : name);

export function fixed(value, decimals = 0, unit = "") {
  if (!Number.isFinite(value)) return "–";
  return `${(Number(value.toFixed(decimals)) + 0).toFixed(decimals)}${unit && ` ${unit}`}`;
}

/** Each verdict and each outcome of an encounter has a sign as well as a colour. */
export const SIGNS = {
  ACCEPTED: ["✓", "good"],
  OVERRIDDEN: ["▲", "warn"],
  REJECTED: ["✕", "bad"],
  FALLBACK: ["◆", "bad"],
  COLLISION: ["✕", "bad"],
  SEPARATION_LOSS: ["◆", "bad"],
  BACKSTOP: ["▲", "warn"],
  RULE: ["■", ""],
  MODEL: ["✓", "good"],
};

export function tag(name) {
  const [sign, tone] = SIGNS[name] ?? ["○", ""];
  return make(`span.verdict.${tone}`, `${sign} ${words(name)}`);
}

const CAUSES = {
  CONTACT: "Keeps clear of a contact",
  FENCE: "Limited by the fence",
  ENERGY: "Must land: battery",
  OPERATOR: "Under an order",
  STALE_STATE: "Stopped: no telemetry",
  STALE_INTENT: "Stopped: supervisor silent",
  REBUILDING: "Starting up",
  NONCONFORMING: "Outside its reserved air",
  PILOTED: "Pilot or failsafe has control",
  OUT_OF_REACH: "Next free ground is too far",
  OBSTRUCTED: "Corridor does not read clear",
  UNCERTAIN: "Stopped: position uncertain",
  TERRAIN: "Held by the terrain or an obstacle",
  NO_LANDING: "Held by a no-landing area",
  HEIGHT_LIMIT: "Kept between floor and ceiling",
  UNAFFORDABLE: "Too little battery to go on",
};

/** Why the backstop changed a command. */
export function causeText(cause, blocker, waiting) {
  const other = blocker ?? "traffic";
  if (cause === "TRAFFIC") return waiting ? `Waits for ${other}` : `Cut short by ${other}`;
  if (cause === "GROUND_TAKEN") return waiting ? `Waits for ground held by ${other}` : `Avoids ground held by ${other}`;
  if (cause === "GIVING_ROOM") return `Gives room to ${other}`;
  return CAUSES[cause] ?? words(cause);
}
