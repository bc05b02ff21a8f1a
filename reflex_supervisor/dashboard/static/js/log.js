// The log of decisions, and of what rules did between them. A row pins its decision in the inspector.

import { byId, make, setOptions, syncRows } from "./dom.js";
import { indexOf, on, refocus, select, store } from "./store.js";
import { jumpTo } from "./timeline.js";
import { clock, fixed, tag, words } from "./words.js";

const FIRST_ROWS = 50;
const MOST_ROWS = 1000;
const STILL_MS = 2000;
const BETWEEN_ANSWERS = "BETWEEN_ANSWERS"; // in place of a verdict

let pointedAt = -Infinity;

const advisedMark = () => Object.assign(make("span.advised", "◆ "), { title: "Used System 2 advice" });

function build(decision) {
  const row = make(
    "tr",
    make("td.muted", clock(decision.time_s)),
    make("td", decision.drone),
    make("td", words(decision.choice) || "–"),
    make("td.number", decision.advice_used !== null && advisedMark(), fixed(decision.confidence, 2)),
    make("td", tag(decision.verdict)),
    make("td.muted", decision.rule),
    make("td", words(decision.executed) || "–"),
    make("td.number", fixed(decision.latency_s, 2, "s")),
  );
  row.tabIndex = 0;
  row.onclick = () => {
    const isDecision = decision.verdict !== BETWEEN_ANSWERS;
    if (store.run.recorded && (!isDecision || decision.time_s > store.time)) jumpTo(decision.time_s);
    store.pinnedAt = Math.min(decision.time_s, store.time ?? Infinity);
    select(indexOf(decision.drone), isDecision ? decision.key : null);
    byId("inspector").scrollIntoView({ block: "nearest" });
  };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function show({ details, focus }) {
  const body = byId("log-rows");
  // Rows hold still under a moving pointer, or none could be hit.
  if (!details || performance.now() - pointedAt > STILL_MS)
    syncRows(body, details?.log ?? [], (decision) => decision.key, build);
  for (const row of body.children) row.classList.toggle("pinned", row.key === focus.decision);
  byId("log-empty").hidden = body.children.length > 0;
  byId("log-more").hidden = body.children.length < focus.rows || focus.rows >= MOST_ROWS;
}

export function mountLog() {
  on("run", ({ run, focus }) =>
    setOptions(
      byId("log-verdict"),
      [["", "Any verdict"], ...[...run.names.Verdict, BETWEEN_ANSWERS].map((name) => [name, words(name)])],
      focus.verdict,
    ),
  );
  on("run details focus", show);
  byId("log-rows").onpointermove = (event) => event.movementY && (pointedAt = performance.now());
  byId("log-rows").onpointerleave = () => (pointedAt = -Infinity);
  byId("log").oninput = () =>
    refocus({
      only_drone: byId("log-only").checked,
      verdict: byId("log-verdict").value,
      text: byId("log-text").value,
      whole_run: store.run.recorded && byId("log-text").value.trim() !== "",
      rows: FIRST_ROWS,
    });
  byId("log-more").onclick = () => refocus({ rows: Math.min(4 * store.focus.rows, MOST_ROWS) });
}
