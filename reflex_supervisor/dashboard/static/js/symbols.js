// The map's symbols. Each differs in shape as well as colour; the legend draws the same ones.

import { box, circle, colour, line, placed, polygon, text } from "./paint.js";

const DART = [
  [9, 0],
  [-7, 6.5],
  [-3.5, 0],
  [-7, -6.5],
];
const DIAMOND = [
  [4.5, 0],
  [0, 4.5],
  [-4.5, 0],
  [0, -4.5],
];
const TIP = [
  [0, 0],
  [-9, 4.5],
  [-9, -4.5],
];
const TONES = { bad: colour.red, warn: colour.amber };

export const LOOKS = {
  volume: { fill: `${colour.blue}14`, stroke: `${colour.blue}55` },
  ownVolume: { fill: `${colour.blue}2e`, stroke: colour.blue },
  waitingVolume: { fill: `${colour.amber}22`, stroke: `${colour.amber}88` },
  wind: { fill: `${colour.teal}12`, stroke: `${colour.teal}88`, dash: [2, 3] },
  destination: { fill: `${colour.green}1f`, stroke: colour.green, width: 1.5 },
  fence: { stroke: colour.red, width: 1.5, dash: [8, 4] },
};

export const toneOf = (drone) => TONES[drone.tone] ?? (drone.airborne ? colour.blue : colour.muted);

export const volumeLook = (drone, selected) =>
  selected ? LOOKS.ownVolume : drone.waiting ? LOOKS.waitingVolume : LOOKS.volume;

export function cross(pen, at, size, stroke = colour.red, width = 2.5) {
  line(
    pen,
    placed(
      [
        [-1, -1],
        [1, 1],
      ],
      at,
      0,
      size,
    ),
    { stroke, width },
  );
  line(
    pen,
    placed(
      [
        [-1, 1],
        [1, -1],
      ],
      at,
      0,
      size,
    ),
    { stroke, width },
  );
}

/** A dart in flight, a disc when it hovers (with a pause sign if it waits), a dot on the ground. */
export function droneSymbol(pen, at, drone, size = 1) {
  const [x, y] = at;
  const solid = { fill: toneOf(drone), stroke: colour.paper, width: 1.2 };
  if (drone.mode === "CRASHED") return cross(pen, at, 6 * size);
  if (drone.stale) {
    circle(pen, at, 7 * size, { fill: colour.paper, stroke: colour.red, width: 1.5, dash: [3, 2] });
    return text(pen, "?", at, { fill: colour.red, weight: 700, align: "center" });
  }
  if (drone.airborne && drone.moving) return polygon(pen, placed(DART, at, drone.heading, size), solid);
  circle(pen, at, (drone.waiting ? 7.5 : drone.airborne ? 6.5 : 4) * size, solid);
  if (!drone.waiting) return;
  for (const side of [-2, 2])
    line(
      pen,
      [
        [x + side * size, y - 3.5 * size],
        [x + side * size, y + 3.5 * size],
      ],
      { stroke: colour.paper, width: 2 * size },
    );
}

/** From a drone to the one in its way: bold while it waits, dashed while its way is merely cut short. */
export function waitArrow(pen, from, to, waiting, gap = 9) {
  const [length, angle] = [Math.hypot(to[0] - from[0], to[1] - from[1]), Math.atan2(from[1] - to[1], to[0] - from[0])];
  if (length < gap + 6) return;
  const [shaftEnd, tip] = placed(
    [
      [length - gap - 6, 0],
      [length - gap, 0],
    ],
    from,
    angle,
  );
  line(pen, [from, shaftEnd], { stroke: colour.amber, ...(waiting ? { width: 3 } : { width: 1.3, dash: [4, 3] }) });
  polygon(pen, placed(TIP, tip, angle, waiting ? 1.2 : 0.8), { fill: colour.amber });
}

export const waypoint = (pen, at, size = 1) =>
  polygon(pen, placed(DIAMOND, at, 0, size), { fill: colour.paper, stroke: colour.muted });

export const pad = (pen, [x, y], size = 1) =>
  box(pen, [x - 6 * size, y - 6 * size], [x + 6 * size, y + 6 * size], { fill: colour.ground, stroke: colour.faint });

export function landingSite(pen, at, size = 1) {
  circle(pen, at, 6.5 * size, { fill: colour.paper, stroke: colour.green, width: 1.3 });
  const letter = [
    [-2.3, -3.2],
    [-2.3, 3.2],
    [-2.3, 0],
    [2.3, 0],
    [2.3, 3.2],
    [2.3, -3.2],
  ];
  line(pen, placed(letter, at, 0, size), { stroke: colour.green, width: 1.3 });
}

/** A bar across a leg: solid while its drone reads it as blocked. */
export function obstruction(pen, at, angle, blocked, size = 1) {
  const bar = placed(
    [
      [-2, -7],
      [2, -7],
      [2, 7],
      [-2, 7],
    ],
    at,
    angle,
    size,
  );
  polygon(pen, bar, blocked ? { fill: colour.red } : { fill: colour.paper, stroke: `${colour.red}99` });
}
