// Plays and scrubs a recording.

import { byId, setOptions, setText } from "./dom.js";
import { on, store, update } from "./store.js";
import { clock } from "./words.js";

const SPEEDS = [0.25, 0.5, 1, 2, 5, 10, 30];
const STEP_MS = 100;
const END_S = 0.15; // the slider's last notch may lie this far before the end

const scrub = byId("scrub");
let player = null;

const withinRun = (time) => Math.min(Math.max(time, store.frame.start_s), store.frame.end_s);

/** A jump refreshes the whole page at once; playing refreshes only the map that often. */
export const jumpTo = (time) => update({ time: withinRun(time), jumped: true });

function setPlaying(playing) {
  clearInterval(player);
  player = null;
  setText(byId("play"), playing ? "Pause" : "Play");
  if (!playing) return update({ jumped: true });
  if (store.time > store.frame.end_s - END_S) jumpTo(0);
  let [last, steps] = [performance.now(), 0];
  player = setInterval(() => {
    const now = performance.now();
    const time = withinRun(store.time + (Number(byId("playback-speed").value) * (now - last)) / 1000);
    last = now;
    update(++steps % 5 ? { time } : { time, jumped: true });
    if (time >= store.frame.end_s && store.frame.phase === "recorded") setPlaying(false);
  }, STEP_MS);
}

function show({ run, frame, time }) {
  if (!run?.recorded || !frame) return;
  Object.assign(scrub, { min: frame.start_s, max: frame.end_s });
  scrub.value = time;
  scrub.ariaValueText = `${clock(time)} of ${clock(frame.end_s)}`;
  setText(byId("duration"), clock(frame.end_s, 0));
  if (time < frame.start_s) jumpTo(frame.start_s);
}

export function mountTimeline() {
  setOptions(
    byId("playback-speed"),
    SPEEDS.map((speed) => [speed, `${speed}×`]),
    1,
  );
  on("run", ({ run }) => {
    byId("timeline").hidden = !run.recorded;
    setPlaying(false);
  });
  on("frame time", show);
  on("frame failure", ({ failure }) => {
    if (failure && player !== null) setPlaying(false);
    byId("play").disabled = scrub.disabled = Boolean(failure);
  });
  byId("play").onclick = () => setPlaying(player === null);
  scrub.oninput = () => jumpTo(scrub.valueAsNumber);
}
