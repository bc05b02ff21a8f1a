// The operator's orders, to the fleet and to the selected drone.

import { followAmendments } from "./amendments.js";
import { explain, post } from "./api.js";
import { mountApprovals } from "./approvals.js";
import { byId, make, toast } from "./dom.js";
import { on, store } from "./store.js";
import { capital } from "./words.js";

const onStandby = (drone) => drone.standing === "STANDBY";

// `applies` only hides what would do nothing. An order that makes the fleet safer is never disabled.
const ORDERS = [
  {
    kind: "start",
    name: "Start",
    look: "primary",
    applies: onStandby,
    warning: "Real vehicles will arm and take off.",
  },
  { kind: "hold", name: "Operator hold", short: "Hold", look: "caution" },
  {
    kind: "resume",
    name: "Resume AI",
    applies: (drone) => !onStandby(drone) && drone.standing !== "FLY",
    warning: "Real vehicles will fly on, and may take off again.",
  },
  { kind: "return_home", name: "Return" },
  { kind: "land", name: "Land" },
  {
    kind: "autopilot_return",
    name: "Autopilot return",
    warning: "Once the way home is reserved, PX4 flies its own return. Only a pilot can interrupt that.",
    alwaysWarns: true,
  },
  {
    kind: "readmit",
    name: "Readmit",
    applies: (drone) => drone.piloted,
    warning: "This takes control back from the pilot or the failsafe.",
  },
];

let buttons = [];

function confirmed(order, target) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = `${order.name}: ${target ?? "the whole fleet"}?`;
  byId("confirm-text").textContent = order.warning;
  byId("confirm-go").textContent = order.name;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function give(order, single) {
  const { run, focus } = store;
  const drone = single ? run.scenario.drones[focus.drone].name : null;
  if (order.warning && (run.link === "mavlink" || order.alwaysWarns) && !(await confirmed(order, drone))) return;
  try {
    toast(capital(await post(`fleet/${order.kind}`, { drone })).replaceAll("_", " "));
  } catch (error) {
    toast(`${order.name} failed: ${explain(error)}`, true);
  }
}

function build({ run }) {
  buttons = [];
  for (const [id, single] of [
    ["fleet-orders", false],
    ["drone-orders", true],
  ]) {
    const made = ORDERS.filter((order) => run.controls.includes(order.kind)).map((order) => {
      const button = make(`button.${single ? "" : (order.look ?? "")}`, (single && order.short) || order.name);
      button.onclick = () => give(order, single);
      buttons.push({ button, order, single });
      return button;
    });
    byId(id).replaceChildren(...made);
  }
}

function enable({ run, frame, drones, focus }) {
  for (const { button, order, single } of buttons) {
    const addressed = single ? drones.slice(focus.drone, focus.drone + 1) : drones;
    button.disabled =
      !run.operator || frame?.phase !== "live" || Boolean(order.applies && !addressed.some(order.applies));
  }
}

export function mountOrders() {
  on("run", build);
  on("run frame focus", enable);
  mountApprovals();
  followAmendments();
}
