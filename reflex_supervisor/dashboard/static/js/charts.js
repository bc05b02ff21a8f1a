// The selected drone's recent past. A chart is one entry of CHARTS.

import { byId, make, setText } from "./dom.js";
import { colour, font } from "./paint.js";
import { on, store } from "./store.js";
import { clock, fixed } from "./words.js";

const MARGIN_S = 2; // so that the newest mark is drawn whole

const dots = (name, stroke, hollow = false) => ({
  name,
  sign: hollow ? "○" : "●",
  stroke,
  paths: () => null,
  points: { show: true, size: hollow ? 8 : 4.5, width: hollow ? 2 : 0, fill: hollow ? colour.paper : stroke },
});
const curve = (name, stroke, width, sign) => ({ name, sign, stroke, width, points: { show: false } });
const limit = (name) => ({ ...curve(name, colour.red, 1, "╌"), dash: [5, 4], isLimit: true });

/** `outline` gives a mark's corners in CSS pixels from its point, given how far below that point zero lies. */
const marks = (name, sign, fill, outline) => ({
  name,
  sign,
  stroke: fill,
  fill,
  points: { show: false },
  paths: (plot, series) => {
    const [path, zero] = [new Path2D(), plot.valToPos(0, "y", true)];
    plot.data[series].forEach((value, index) => {
      if (value === null) return;
      const [x, y] = [plot.valToPos(plot.data[0][index], "x", true), plot.valToPos(value, "y", true)];
      outline((zero - y) / uPlot.pxRatio).forEach(([right, down], corner) =>
        path[corner ? "lineTo" : "moveTo"](x + right * uPlot.pxRatio, y + down * uPlot.pxRatio),
      );
    });
    return { fill: path };
  },
});
const diamond = () => [
  [0, -6],
  [5, 0],
  [0, 6],
  [-5, 0],
];
const bar = (height) => [
  [-2, 0],
  [2, 0],
  [2, height],
  [-2, height],
];

const isAdvised = (run) => run.adviser !== "off";

/** A series for each kind, holding the values of that kind. */
const split = (values, kinds, kindOf) =>
  kinds.map((kind) => values.map((value, index) => (kindOf(index) === kind ? value : null)));

const byOutcome = (values, errors) => split(values, [false, true], (index) => errors[index] !== null);

/** Puts a level line across the whole window, as the last series. */
const withLimit = ([times, ...series], value, [from, to]) => [
  [from, ...times, to],
  ...series.map((values) => [null, ...values, null]),
  Array(times.length + 2).fill(value),
];

const CHARTS = [
  {
    title: "Confidence",
    decimals: 2,
    series: [
      dots("Accepted", colour.green),
      dots("Not executed", colour.green, true),
      { ...marks("Used advice", "◆", colour.purple, diamond), shownIn: isAdvised },
      { ...limit("Threshold"), stroke: colour.muted, shownIn: isAdvised },
    ],
    range: () => [0, 1],
    data: ({ decisions: { time_s: times, confidence, verdict, advice_used: advice } }, run, span) => {
      const kindOf = (index) =>
        advice[index] !== null ? "advised" : verdict[index] === "ACCEPTED" ? "accepted" : "other";
      const series = split(confidence, ["accepted", "other", "advised"], kindOf);
      return withLimit([times, ...series], isAdvised(run) ? run.advice.threshold : null, span);
    },
  },
  {
    title: "System 2",
    shownIn: isAdvised,
    series: [marks("Advice arrived", "▲", colour.purple, bar), marks("Failed", "▼", colour.red, bar)],
    range: () => [-1, 1],
    axis: { splits: () => [-0.5, 0, 0.5], values: () => ["▼", "", "▲"], grid: { show: false } },
    data: ({ advice: { time_s: times, error } }) => [
      times,
      ...byOutcome(
        error.map((failed) => (failed === null ? 1 : -1)),
        error,
      ),
    ],
    say: (index) => store.details.advice.error[index] ?? "Advice",
    tally: ({ score }) =>
      score && `Fleet: ${score.advice.requested} asked, ${score.advice.used} used, ${score.advice.failed} failed`,
  },
  {
    title: "System 2 latency",
    unit: "s",
    decimals: 1,
    shownIn: isAdvised,
    series: [marks("Advice", "◆", colour.purple, diamond), dots("Failed", colour.red, true), limit("Expiry")],
    range: (highest) => [0, 1.1 * highest],
    data: ({ advice }, run, span) =>
      withLimit([advice.time_s, ...byOutcome(advice.latency_s, advice.error)], run.advice.lifetime_s, span),
  },
  {
    title: "Latency",
    unit: "s",
    decimals: 2,
    series: [dots("Answer", colour.blue), limit("Deadline")],
    range: (highest) => [0, 1.1 * highest],
    data: ({ decisions }, run, span) => withLimit([decisions.time_s, decisions.latency_s], run.deadline_s, span),
  },
  {
    title: "Nearest distance",
    unit: "m",
    decimals: 0,
    series: [
      curve("This drone", colour.blue, 2.2, "━"),
      curve("Any pair", colour.muted, 1, "─"),
      limit("Vertical minimum"),
    ],
    range: (highest) => [0, Math.min(Math.max(1.1 * highest, 50), 200)],
    data: ({ nearest }, run, span) =>
      withLimit([nearest.time_s, nearest.drone_m, nearest.fleet_m], run.scenario.map.separation.vertical, span),
  },
];

function timeSpan({ details, run }) {
  const to = Math.max(details?.time_s ?? 0, run?.chart_s ?? 1);
  return [to - (run?.chart_s ?? 1), to + MARGIN_S];
}

/** The value under the pointer, else the drone's name. */
function caption({ cursor, data }, chart) {
  const name = store.run?.scenario.drones[store.focus.drone].name ?? "";
  const value = chart.series
    .map((series, index) => (series.isLimit ? null : data[index + 1]?.[cursor.idx]))
    .find(Number.isFinite);
  return value === undefined
    ? [name, chart.unit].filter(Boolean).join(", ")
    : `${chart.say?.(cursor.idx) ?? fixed(value, chart.decimals, chart.unit)} at ${clock(data[0][cursor.idx])}`;
}

function mountChart(chart) {
  const [note, holder] = [make("small"), make("div.plot")];
  const key = chart.series.map(({ name, sign, stroke }) => {
    const mark = make("i", sign);
    mark.style.color = stroke;
    return make("span", mark, name);
  });
  const tally = make("span.tally");
  const panel = make("section.panel", make("h2", chart.title, note), make("p.key", key, chart.tally && tally), holder);
  byId("charts").append(panel);
  on("run", ({ run }) => {
    const isHidden = ({ shownIn }) => shownIn?.(run) === false;
    panel.hidden = isHidden(chart);
    chart.series.forEach((series, index) => (key[index].hidden = isHidden(series)));
  });
  const axis = {
    stroke: colour.muted,
    font: font(10),
    ticks: { show: false },
    grid: { stroke: colour.ground, width: 1 },
    gap: 4,
  };
  const options = {
    width: 200,
    height: 100,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { time: false, range: () => timeSpan(store) },
      y: { range: (_, lowest, highest) => chart.range(highest ?? 1) },
    },
    axes: [
      { ...axis, size: 20, incrs: [5, 10, 15, 30, 60], values: (_, times) => times.map((time) => clock(time, 0)) },
      { ...axis, size: 38, space: 24, ...chart.axis },
    ],
    series: [{}, ...chart.series],
    hooks: { setCursor: [(plot) => setText(note, caption(plot, chart))] },
  };
  const plot = new uPlot(options, [[], ...chart.series.map(() => [])], holder);
  new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: holder.clientHeight })).observe(holder);
  on("details", ({ details, run }) => {
    if (panel.hidden) return;
    setText(tally, chart.tally?.(details) ?? "");
    plot.setData(chart.data(details, run, timeSpan(store)));
    setText(note, caption(plot, chart));
  });
}

export const mountCharts = () => CHARTS.forEach(mountChart);
