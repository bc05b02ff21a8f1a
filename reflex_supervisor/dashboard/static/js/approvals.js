// What agents are waiting for. The panel shows only while a request is open or agents are frozen.

import { Refusal, explain, get, post } from "./api.js";
import { byId, make, setText, syncRows, toast } from "./dom.js";
import { mayCommand } from "./presses.js";
import { on, store } from "./store.js";
import { capital, clock, words } from "./words.js";

const PERIOD_MS = 1000;
const SETTLING_MS = 1000; // a request that may have just moved under the pointer cannot be answered yet
const NOTHING = { holds: [], frozen: false };

const [panel, rows] = [byId("approvals"), byId("holds")];

let shown = NOTHING;
let listed = []; // the open requests, and the gaps that answered ones have left
let layout = "";
let movedAt = 0;
let busy = false;

async function act(path) {
  busy = true;
  show();
  try {
    toast(capital((await post(path)).message));
  } catch (error) {
    toast(capital(explain(error)), "bad");
  }
  await refresh();
  busy = false;
  show();
}

function build(hold) {
  if (hold.gapPx) {
    const gap = make("div.gap", "No longer open");
    gap.style.height = `${hold.gapPx}px`;
    return gap;
  }
  const approve = make(`button.${hold.real ? "danger" : "primary"}`);
  const [reject, left, outdated, core] = [make("button"), make("time"), make("p.problem"), make("p.muted")];
  approve.onclick = () => act(`holds/${hold.id}/approve`);
  reject.onclick = () => act(`holds/${hold.id}/reject`);
  const row = make(
    "article",
    make("h3", `${hold.agent} asks: ${words(hold.tool)} ${hold.arguments.drone ?? ""}`),
    hold.real && make("p.problem", "These are real vehicles."),
    make("ul", hold.effect.map((line) => make("li", line))),
    make("p.muted", `Held because ${hold.reason} (${hold.rule}).`),
    core,
    outdated,
    make("div.group", left, reject, approve),
  );
  return Object.assign(row, { approve, reject, left, outdated, core });
}

function fill(row, hold, enabled) {
  const pending = hold.status === "pending";
  setText(row.approve, hold.outdated ? "Out of date" : pending ? "Approve" : "Approved");
  setText(row.reject, pending ? "Reject" : "Take back");
  setText(row.outdated, hold.outdated ? `Out of date: ${hold.outdated}.` : "");
  setText(row.core, hold.core_hold_id ? `The external core must approve it too, as its hold ${hold.core_hold_id}.` : "");
  setText(row.left, `Expires in ${clock(hold.expires_in_s, 0)}`);
  row.approve.disabled = !enabled || !pending || Boolean(hold.outdated);
  row.reject.disabled = !enabled;
}

/** While the pointer is on the panel, a request that closes leaves a gap, so that no other slides into its place. */
function arrange(holds) {
  const open = new Map(holds.map((hold) => [hold.id, hold]));
  const keepsGaps = holds.length > 0 && panel.matches(":hover");
  const kept = listed.map(
    ({ id }, index) => open.get(id) ?? (keepsGaps && { id, gapPx: rows.children[index].getBoundingClientRect().height }),
  );
  listed = [...new Set([...kept.filter(Boolean), ...holds])];
  syncRows(rows, listed, ({ id, gapPx }) => `${id} ${Boolean(gapPx)}`, build);
}

function show() {
  const { holds, frozen, problem } = shown;
  arrange(holds);
  const present = [frozen, ...listed.map((hold) => `${hold.id} ${hold.outdated} ${hold.core_hold_id}`)].join();
  if (present !== layout) {
    [layout, movedAt] = [present, performance.now()];
    setTimeout(show, SETTLING_MS + 20);
  }
  const enabled = mayCommand() && !busy && performance.now() - movedAt >= SETTLING_MS;
  listed.forEach((hold, index) => hold.gapPx || fill(rows.children[index], hold, enabled));
  panel.hidden = !(holds.length || frozen || problem);
  setText(byId("hold-count"), String(holds.length));
  setText(byId("gate-problem"), problem ?? "");
  byId("frozen").hidden = !frozen;
  byId("unfreeze").disabled = !enabled;
  enableFreeze();
}

function enableFreeze() {
  byId("freeze").hidden = !store.run || store.run.recorded;
  byId("freeze").disabled = !mayCommand() || shown.frozen;
}

async function refresh() {
  const live = store.frame?.phase === "live" && !store.failure;
  const unread = (error) => ({ ...NOTHING, problem: error instanceof Refusal ? error.message : undefined });
  shown = live ? await get("holds").catch(unread) : NOTHING;
  show();
}

export async function mountApprovals() {
  byId("freeze").onclick = () => act("agents/freeze");
  byId("unfreeze").onclick = () => act("agents/unfreeze");
  on("run frame failure", enableFreeze);
  for (;;) {
    await new Promise(requestAnimationFrame);
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
  }
}
