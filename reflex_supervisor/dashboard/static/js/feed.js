// Asks for the next frame only when the last has been dealt with, so a slow page just sees fewer.

import { Refusal, get } from "./api.js";
import { readDrones } from "./drones.js";
import { recallPlace } from "./place.js";
import { on, store, update } from "./store.js";

const FRAME_MS = 100;
const DETAILS_MS = 500;
const IDLE_MS = 1000;

/** Repeats `ask`, at once after a change that `hastenedBy` names. A hidden page asks for nothing. */
async function repeat(ask, periodMs, hastenedBy) {
  let hasten = () => {};
  on(hastenedBy, () => hasten());
  for (;;) {
    await new Promise(requestAnimationFrame);
    const due = new Promise((resolve) => {
      hasten = resolve;
      setTimeout(resolve, periodMs());
    });
    await ask();
    await due;
  }
}

const isStill = ({ frame, failure }) => failure || frame?.phase === "recorded";

async function askFrame() {
  try {
    const frame = await get("frame", { t: store.time });
    // After a gap it may be another server, with another token.
    if (frame.run_id !== null && (frame.run_id !== store.run?.run_id || store.failure)) await askRun();
    if (frame.run_id !== null && frame.run_id !== store.run.run_id) return;
    const drones = frame.run_id === null ? store.drones : readDrones(store.run, frame, store.details?.orders);
    update({ failure: null, answeredAt: performance.now(), drones, frame });
  } catch (error) {
    update({ failure: error instanceof Refusal ? error.message : "lost" });
  }
}

async function askRun() {
  const run = await get("run");
  const isNew = run.run_id !== store.run?.run_id;
  if (isNew) {
    const place = recallPlace(run);
    Object.assign(store, { frame: null, drones: [], details: null, time: run.recorded ? place.time : null });
    store.focus = { ...store.focus, drone: place.drone, decision: null };
  }
  if (isNew || run.operator !== store.run.operator) update({ run });
}

async function askDetails() {
  if (!store.run || store.failure) return;
  const details = await get("details", { t: store.time, ...store.focus }).catch(() => null); // the frames report it
  if (details?.run_id === store.run.run_id) update({ details });
}

export function startFeed() {
  const period = (ms) => () => (isStill(store) ? IDLE_MS : ms);
  repeat(askFrame, period(FRAME_MS), "time");
  repeat(askDetails, period(DETAILS_MS), "run focus jumped");
}
