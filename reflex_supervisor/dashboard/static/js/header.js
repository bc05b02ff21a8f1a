// What is always in sight: the link, the model, the time, and whether any of it can be trusted.

import { byId, make, setText } from "./dom.js";
import { isBehind } from "./drones.js";
import { eventText } from "./news.js";
import { on, store } from "./store.js";
import { adviserName, capital, clock } from "./words.js";

const ADVISER_LOOKS = new Map([
  ["off", "minor"],
  ["scripted", "warn"],
]);
const STALE_S = 1.5;
const ALARM_SHOWN_S = 15;

const shellWord = (text) => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function showRun({ run }) {
  const model = run.model === "none" ? "No model" : `Model: ${run.model}`;
  setText(byId("scenario"), run.scenario.name);
  document.title = `${run.scenario.name} · ${run.link_badge} · Reflex Supervisor`;
  document.body.classList.toggle("real", run.real && !run.imported);
  document.body.classList.toggle("recorded", run.recorded);
  const badges = [
    make("span.badge.link", run.link_badge),
    run.shadow && make("span.badge.warn", "Shadow: sends no command"),
    make(run.stand_in ? "span.badge.warn" : "span.badge", run.stand_in ? `${model} (stand-in)` : model),
    make(`span.badge.${ADVISER_LOOKS.get(run.adviser) ?? ""}`, `System 2: ${adviserName(run.adviser)}`),
    make(run.backstop === "authority" ? "span.badge" : "span.badge.warn", `Backstop: ${run.backstop}`),
    make("span.badge.minor", `Rules: ${run.rules}`),
    make("span.badge.minor", `Seed ${run.seed}`),
    !run.recorded && make("span.badge.minor", `Jev key ${run.keys.TYPESAFE_API_KEY ? "set" : "not set"}`),
  ];
  byId("badges").replaceChildren(...badges.filter(Boolean).slice(0, run.imported ? 1 : undefined));
}

/** The most pressing thing to say: [status, notice, its look, whether the page is stale]. */
function assess({ run, frame, details, drones, failure, answeredAt, problems }) {
  const unheardS = document.hidden ? 0 : (performance.now() - answeredAt) / 1000;
  if (failure && failure !== "lost") return ["✕ Refused", `${capital(failure)}.`, "bad", true];
  const result = frame?.folder ? `recorded in ${frame.folder}. See it with: reflex-supervisor view ${shellWord(frame.folder)}` : "";
  if (frame?.phase === "ended") {
    const next = frame.stays && !failure ? " Reset prepares another." : "";
    return ["■ Ended", `The run has ended.${next}${result && ` It is ${result}`}`, "calm", Boolean(failure)];
  }
  if (failure)
    return [
      "✕ No connection",
      `Connection lost${frame ? `; this picture is ${unheardS.toFixed(0)} s old` : ""}. Trying again.${result && ` The run is ${result}`}`,
      "bad",
      true,
    ];
  if (!frame) return ["Connecting"];
  if (frame.phase === "starting")
    return ["○ Starting", "Waiting for the fleet's nodes to start. The terminal shows their progress.", "calm", true];
  if (run.recorded)
    return [
      frame.phase === "loading" ? "○ Loading the recording" : "Recording",
      problems?.length && `Incomplete recording: ${problems.join("; ")}`,
    ];
  const silentS = frame.silent_s + unheardS;
  if (unheardS > 2 * STALE_S)
    return ["✕ Stale", `The server has not answered for ${unheardS.toFixed(0)} s.`, "bad", true];
  if (frame.silent_s > STALE_S)
    return ["✕ Stale", `No fleet state for ${silentS.toFixed(0)} s. This picture is out of date.`, "bad", true];
  const status = frame.paused ? "❚❚ Paused" : "● Live";
  const flying = drones.some((drone) => drone.airborne);
  if (flying && isBehind(frame.Commands, frame.FleetState))
    return [status, "The backstop is silent: drones stop in their reserved air, and orders cannot reach them.", "bad"];
  const recent = details?.news.filter((event) => details.time_s - event.time_s < ALARM_SHOWN_S) ?? [];
  const alarm = recent.find(({ kind }) => kind === "alarm") ?? recent.find(({ kind }) => kind === "not_obeyed");
  if (alarm) return [status, `▲ ${clock(alarm.time_s, 0)} · ${eventText(alarm)}`];
  return [
    status,
    !run.operator && "View only. To give orders, open the address with the token that was printed at the start.",
    "calm",
  ];
}

function showStatus() {
  const [status, notice, look = "", stale = false] = assess(store);
  setText(byId("status"), status);
  setText(byId("clock"), store.frame?.FleetState ? clock(store.frame.FleetState.at_s) : "");
  setText(byId("notice"), notice || "");
  Object.assign(byId("notice"), { hidden: !notice, className: look });
  document.body.classList.toggle("stale", stale);
  document.body.classList.toggle("empty", !store.run);
}

export function mountHeader() {
  on("run", showRun);
  on("frame failure problems", showStatus);
  setInterval(showStatus, 500); // silence brings no event
}
