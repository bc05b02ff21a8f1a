// The operator's orders, to the fleet and to the selected drone.

import { followAmendments } from "./amendments.js";
import { Refusal, explain, post } from "./api.js";
import { mountApprovals } from "./approvals.js";
import { byId, make, toast } from "./dom.js";
import { mayCommand } from "./presses.js";
import { on, store } from "./store.js";
import { answerText } from "./words.js";

const SHOWN_WITHIN_MS = 300; // after an answer, for a frame to show its effect

const onStandby = (drone) => drone.standing === "STANDBY";

// `applies` only hides what would do nothing. An order that makes the fleet safer always applies.
const ORDERS = [
  {
    kind: "start",
    name: "Start",
    look: "primary",
    applies: onStandby,
    fliesMissions: true,
    warning: "Real vehicles will arm and take off.",
  },
  { kind: "hold", name: "Operator hold", short: "Hold", look: "caution" },
  {
    kind: "resume",
    name: "Resume AI",
    applies: (drone) => !onStandby(drone) && !drone.standing?.startsWith("FLY"),
    fliesMissions: true,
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
const underWay = new Set(); // orders that await their answer, by kind and drone
const approvedMissions = new Set(); // an agent's, which the operator has read here and let fly

const keyOf = (order, single) => `${order.kind} ${single && store.focus.drone}`;

const addressedBy = (single, { drones, focus }) => (single ? drones.slice(focus.drone, focus.drone + 1) : drones);

/** The missions that this order would set going and that an agent has changed. Start shows them every time. */
function changedMissions(order, single) {
  if (!order.fliesMissions) return [];
  const names = addressedBy(single, store).filter(order.applies).map((drone) => drone.name);
  const isNews = (mission) => order.kind === "start" || !approvedMissions.has(JSON.stringify(mission));
  return (store.run.changed_missions ?? []).filter((mission) => names.includes(mission.drone) && isNews(mission));
}

export function confirmed(order, target, warning, missions) {
  const dialog = byId("confirm");
  byId("confirm-title").textContent = `${order.name}: ${target ?? "the whole fleet"}?`;
  byId("confirm-text").textContent = warning || "";
  byId("confirm-missions").replaceChildren(
    ...missions.flatMap(({ drone, lines }) => [
      make("h3.warn", `An agent has changed the mission of ${drone}`),
      make("ul", lines.map((line) => make("li", line))),
    ]),
  );
  byId("confirm-go").textContent = order.name;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function give(order, single) {
  const { run, focus } = store;
  const [drone, key] = [single ? run.scenario.drones[focus.drone].name : null, keyOf(order, single)];
  // The backstop refuses the order if the missions are no longer those that the page knows.
  const [missions, revision] = [changedMissions(order, single), order.fliesMissions ? (run.revision ?? 0) : null];
  const warning = (run.real || order.alwaysWarns) && order.warning;
  if ((warning || missions.length) && !(await confirmed(order, drone, warning, missions))) return;
  for (const mission of missions) approvedMissions.add(JSON.stringify(mission));
  const title = `${order.name}${single ? ` for ${drone}` : ""}`;
  underWay.add(key);
  enable(store);
  toast(`${title}: pending…`, "pending");
  try {
    const { message, exceptions } = await post(`fleet/${order.kind}`, { drone, revision });
    toast(answerText(message), Object.keys(exceptions).length ? "warn" : "");
  } catch (error) {
    const unknown = error instanceof Refusal ? "" : "; it was obeyed by now or never will be";
    toast(`${title} failed: ${explain(error)}${unknown}`, "bad");
  }
  setTimeout(() => underWay.delete(key), SHOWN_WITHIN_MS);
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

function enable(known) {
  for (const { button, order, single } of buttons) {
    button.ariaBusy = underWay.has(keyOf(order, single));
    const isMoot = order.applies && !addressedBy(single, known).some(order.applies);
    button.disabled = !mayCommand(known) || underWay.has(keyOf(order, single)) || Boolean(isMoot);
  }
  byId("confirm-go").disabled = !mayCommand(known);
}

export function mountOrders() {
  on("run", build);
  on("run frame focus failure", enable);
  mountApprovals();
  followAmendments();
}
