// The fleet as a list: height, battery, and what each drone is doing.

import { byId, make, meter, setText } from "./dom.js";
import { on, select } from "./store.js";
import { fixed } from "./words.js";

let rows = [];

function build({ name }, index) {
  const parts = {
    height: make("span.muted"),
    meter: meter(0),
    charge: make("span.charge"),
    status: make("span.status"),
  };
  const button = make("button", make("b", name), Object.values(parts));
  button.onclick = () => select(index);
  return { button, ...parts };
}

function show({ drones, focus }) {
  for (const drone of drones) {
    const row = rows[drone.index];
    const [height, charge] = [drone.airborne ? fixed(drone.z, 0, "m") : "", `${fixed(drone.battery)}%`];
    const shown = [height, charge, drone.status, drone.low, drone.index === focus.drone].join();
    if (shown === row.shown) continue;
    row.shown = shown;
    row.button.ariaPressed = drone.index === focus.drone;
    setText(row.height, height);
    setText(row.charge, charge);
    setText(row.status, drone.status + (drone.low && drone.airborne ? " · low battery" : ""));
    row.status.className = `status ${drone.tone}`;
    row.meter.className = `meter ${drone.low ? "bad" : "good"}`;
    row.meter.firstChild.style.width = `${drone.battery ?? 0}%`;
  }
  setText(byId("roster-count"), `${drones.filter((drone) => drone.airborne).length} of ${rows.length} in the air`);
}

/** Scrolls the list alone; scrollIntoView would move the page too. */
function reveal({ focus }) {
  const [row, list] = [rows[focus.drone].button, byId("drones")].map((element) => element.getBoundingClientRect());
  byId("drones").scrollTop += Math.min(row.top - list.top, 0) + Math.max(row.bottom - list.bottom, 0);
}

export function mountRoster() {
  on("run", ({ run }) => {
    rows = run.scenario.drones.map(build);
    byId("drones").replaceChildren(...rows.map((row) => row.button));
  });
  on("frame focus", show);
  on("focus", reveal);
}
