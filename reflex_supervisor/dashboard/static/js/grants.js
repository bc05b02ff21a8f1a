// What the backstop was asked for and what it grants, in words.

import { causeText, fixed, words } from "./words.js";

const UNHINDERED = {
  authority: "Nothing in the way",
  reactive: "Nothing in the way",
  off: "The backstop is off, so nothing is checked",
};

/** A stop's target lies ahead of the drone, by the distance that it needs to brake. */
export function moveText(command, state, names) {
  const verb = names.Verb[command.verb];
  const height = fixed(command.z, 0, "m");
  if (verb !== "GOTO")
    return (
      { NONE: "nothing new", STAY: "stay on the ground", TAKEOFF: `take off to ${height}` }[verb] ??
      words(verb).toLowerCase()
    );
  const metres = Math.hypot(command.x - state.x, command.y - state.y);
  if (!command.speed || metres < 0.5) return `stop, height ${height}`;
  const stops = command.stops || names.Mode[command.mode] === "HOLD";
  return `${stops ? `stop within ${fixed(metres, 0, "m")}` : `${fixed(metres, 0, "m")} ahead`}, height ${height}`;
}

/** [text, its look] */
export function hindrance(cause, blocker, waiting, { backstop }) {
  return cause === "NONE" ? [UNHINDERED[backstop], "muted"] : [`▲ ${causeText(cause, blocker, waiting)}`, "warn"];
}
