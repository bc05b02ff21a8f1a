// Keeps the map's missions and fence as they were at the moment shown.

import { get } from "./api.js";
import { on, update } from "./store.js";

let asking = false;

async function follow({ run, frame }) {
  if (asking || !run || frame?.run_id !== run.run_id || frame.revision === (run.revision ?? 0)) return;
  asking = true;
  const revised = await get("scenario", { revision: frame.revision }).catch(() => null); // the next frame asks again
  if (revised?.run_id === run.run_id) {
    Object.assign(run, revised); // in place: a new run would reset the view
    update({ revision: run.revision });
  }
  asking = false;
}

export const followAmendments = () => on("frame", follow);
