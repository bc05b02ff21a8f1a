// The selected drone: what it is doing, and the decision behind it.

import { chainSteps } from "./chain.js";
import { byId, setText } from "./dom.js";
import { hindrance, moveText } from "./grants.js";
import { on, refocus, store } from "./store.js";
import { clock, fixed } from "./words.js";

const OLD_S = 3;

let shown = null;

function showDrone({ run, drones, focus }) {
  const drone = drones[focus.drone];
  setText(byId("drone-name"), run?.scenario.drones[focus.drone].name ?? "");
  setText(
    byId("drone-status"),
    drone
      ? `${drone.status} · ${fixed(drone.z, 0, "m")} · ${fixed(drone.speed, 0, "m/s")} · ${fixed(drone.battery)}%`
      : "",
  );
}

function showGrant({ run, drones, focus }) {
  const drone = drones[focus.drone];
  const blocker = run?.scenario.drones[drone?.blocker]?.name;
  const [why, look] = drone?.grant ? hindrance(drone.cause, blocker, drone.waiting, run) : ["No command is at hand", "muted"];
  setText(byId("grant"), drone?.grant ? moveText(drone.grant, drone, run.names) : "–");
  setText(byId("hindrance"), why);
  byId("hindrance").className = look;
}

function heading(chain, { run, details, focus }) {
  if (run.imported) return "Imported logs hold no decisions.";
  if (!chain)
    return run.model === "none"
      ? "No model flies this run; the rules fly alone."
      : "The model has not been asked about this drone yet.";
  const age = details.time_s - chain.decision.time_s;
  return `${focus.decision === null ? "Last decision" : "Pinned decision"} at ${clock(chain.decision.time_s)}${age > OLD_S ? ` (${age.toFixed(0)} s ago)` : ""}`;
}

function showChain({ run, details, focus }) {
  const chain = details?.drone === focus.drone ? details.chain : null;
  const later =
    chain && focus.decision === null && details.last_rule?.time_s > chain.decision.time_s ? details.last_rule : null;
  setText(byId("chain-when"), details?.drone === focus.drone ? heading(chain, store) : "");
  byId("unpin").hidden = focus.decision === null;
  byId("open-bytes").hidden = !chain;
  const key = [run.run_id, chain?.key, Boolean(chain?.granted), later?.time_s].join();
  if (key !== shown) byId("chain").replaceChildren(...(chain ? chainSteps(chain, run, later) : []));
  shown = key;
}

function showBytes() {
  const { request, reply, error } = store.details.chain.decision;
  byId("bytes-request").textContent = request;
  byId("bytes-reply").textContent = reply ?? `None: ${error}`;
  byId("bytes").showModal();
}

export function mountInspector() {
  on("run frame focus", showDrone);
  on("run frame focus", showGrant);
  on("run details focus", showChain);
  on("time", ({ time, pinnedAt, focus }) => focus.decision !== null && time < pinnedAt && refocus({ decision: null }));
  byId("unpin").onclick = () => refocus({ decision: null });
  byId("open-bytes").onclick = showBytes;
}
