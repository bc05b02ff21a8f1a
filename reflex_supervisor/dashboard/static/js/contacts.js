// Draws the contacts that some drone senses, each to scale and with where it is heading.

import { circle, colour, line, text } from "./paint.js";

const AHEAD_S = 8;
const SMALLEST_PX = 3;
const NAMED_ABOVE_PX = 9;

/** Each kind differs in its outline as well as its colour. */
export const CONTACT_LOOKS = {
  ASTEROID: { fill: `${colour.muted}33`, stroke: colour.muted },
  DEBRIS: { fill: colour.faint, stroke: colour.ink, width: 2 },
  UNKNOWN: { fill: `${colour.amber}14`, stroke: colour.amber, width: 1.5, dash: [4, 3] },
  AIRCRAFT: { fill: `${colour.red}14`, stroke: colour.red, width: 2.5 },
};

export const contactName = (number) => `C${number}`;

export function drawContacts(pen, camera, contacts, kinds) {
  const at = camera.projection();
  contacts?.number.forEach((number, index) => {
    const [x, y, vx, vy, radius] = ["x", "y", "vx", "vy", "radius"].map((column) => contacts[column][index]);
    const [pixel, radiusPx] = [at([x, y]), Math.max(radius * camera.scale, SMALLEST_PX)];
    const kind = kinds[contacts.kind[index]];
    const look = CONTACT_LOOKS[kind] ?? CONTACT_LOOKS.UNKNOWN;
    circle(pen, pixel, radiusPx, look);
    const toRim = radius / (Math.hypot(vx, vy) || 1);
    const after = (seconds) => at([x + vx * seconds, y + vy * seconds]);
    line(pen, [after(toRim), after(toRim + AHEAD_S)], { stroke: look.stroke, width: 1.5 });
    const detail = { UNKNOWN: " ?", AIRCRAFT: ` · ${Math.round(contacts.z[index])} m` }[kind] ?? "";
    if (radiusPx >= NAMED_ABOVE_PX) text(pen, contactName(number + 1) + detail, pixel, { fill: colour.ink, size: 9, align: "center" });
  });
}
