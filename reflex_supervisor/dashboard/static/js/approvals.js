// What agents are waiting for. The panel shows only while a request is open or agents are frozen.

import { Refusal, explain, get, post } from "./api.js";
import { make, setText, syncRows, toast } from "./dom.js";
import { store } from "./store.js";
import { capital, clock, words } from "./words.js";

const PERIOD_MS = 1000;
const SETTLING_MS = 1000; // a request that has just moved under the pointer cannot be approved yet

const count = make("small");
const freeze = make("button");
const note = make("p.problem");
const rows = make("div.holds");
const panel = make("aside", make("header", make("h2", "Agent requests ", count), freeze), note, rows);

let shown = { holds: [], frozen: false };
let movedAt = 0;

const keyOf = (hold) => `${hold.id} ${hold.status} ${hold.core_hold_id}`;

async function act(path) {
  try {
    toast(capital(await post(path)));
  } catch (error) {
    toast(capital(explain(error)), true);
  }
  await refresh();
}

function build(hold) {
  const pending = hold.status === "pending";
  const approve = make(`button.${hold.real ? "danger" : "primary"}`, "Approve");
  const [reject, left] = [make("button", pending ? "Reject" : "Take back"), make("time")];
  approve.onclick = () => act(`holds/${hold.id}/approve`);
  reject.onclick = () => act(`holds/${hold.id}/reject`);
  const row = make(
    "article",
    make("h3", `${hold.agent} asks: ${words(hold.tool)} ${hold.arguments.drone ?? ""}`),
    hold.real && make("p.problem", "These are real vehicles."),
    make("ul", hold.effect.map((line) => make("li", line))),
    make("p.muted", `Held because ${hold.reason} (${hold.rule}).`),
    hold.core_hold_id && make("p.muted", `The external core must approve it too, as its hold ${hold.core_hold_id}.`),
    make("div.group", left, reject, pending ? approve : make("b", "Approved")),
  );
  return Object.assign(row, { approve, reject, left });
}

function show(gate) {
  if (shown.holds.map(keyOf).join() !== gate.holds.map(keyOf).join()) {
    movedAt = performance.now();
    setTimeout(() => show(shown), SETTLING_MS + 20);
  }
  shown = gate;
  const mayAct = store.run?.operator;
  panel.hidden = !(gate.holds.length || gate.frozen || gate.problem);
  note.hidden = !(gate.frozen || gate.problem);
  setText(note, gate.problem ?? "Agents are frozen: they can only read.");
  setText(count, String(gate.holds.length));
  setText(freeze, gate.frozen ? "Unfreeze" : "Freeze agents");
  freeze.disabled = !mayAct;
  syncRows(rows, gate.holds, keyOf, build);
  gate.holds.forEach((hold, index) => {
    const { approve, reject, left } = rows.children[index];
    approve.disabled = !mayAct || performance.now() - movedAt < SETTLING_MS;
    reject.disabled = !mayAct;
    setText(left, `Expires in ${clock(hold.expires_in_s, 0)}`);
  });
}

async function refresh() {
  if (store.frame?.phase !== "live" || store.failure) return show({ holds: [], frozen: false });
  try {
    show(await get("holds"));
  } catch (error) {
    show({ holds: [], frozen: false, problem: error instanceof Refusal ? error.message : undefined });
  }
}

export async function mountApprovals() {
  document.head.append(Object.assign(make("link"), { rel: "stylesheet", href: "approvals.css" }));
  document.body.append(Object.assign(panel, { id: "approvals", hidden: true, ariaLabel: "Agent requests" }));
  rows.ariaLive = "polite";
  freeze.onclick = () => act(shown.frozen ? "agents/unfreeze" : "agents/freeze");
  for (;;) {
    await new Promise(requestAnimationFrame);
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
  }
}
