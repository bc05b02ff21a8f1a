// Keeps the moment and the selected drone through a reload of the tab.

import { on } from "./store.js";

export function recallPlace(run) {
  const place = JSON.parse(sessionStorage.getItem("place"));
  return place?.run === run.run_id ? place : { time: 0, drone: 0 };
}

export const rememberPlace = () =>
  on("time focus", ({ run, time, focus }) =>
    sessionStorage.setItem("place", JSON.stringify({ run: run?.run_id, time, drone: focus.drone })),
  );
