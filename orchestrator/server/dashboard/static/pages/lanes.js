// What each Worker did when, and what each direction came to.

import { address } from "../lib/address.js";
import { feed } from "../lib/api.js";
import { axis, chart, literal } from "../lib/charts.js";
import * as format from "../lib/format.js";
import { colour, directionVariable } from "../lib/theme.js";
import { card, directionTag, empty, link, note, pager, standingOf, table } from "../parts/widgets.js";

const TRIALS_SHOWN = 200;
const MOST_IN_LEGEND = 10;
const PATTERNS = { disqualified: "x", held: "x", undecided: "." };

export async function lanesPage(view) {
  const { run } = view;
  const [page, directions] = await Promise.all([
    feed("trials", { run, size: TRIALS_SHOWN, until: view.query.get("until") }),
    feed("directions", { run }),
  ]);
  if (!page.trials.length) return card("Lanes over time", null, empty("No trial has started."));
  const trials = page.trials.toReversed();
  return [
    card("Lanes over time", pager(view, page.earlier), timeline(view, trials),
      note(`Trials ${format.count(trials[0].trial)} to ${format.count(trials.at(-1).trial)}. A solid bar was kept, a pale one was not, a dotted one is undecided, and a hatched one has no score. A crossed one is held or, in red, disqualified.`)),
    card("Recent directions", null, directions.length ? directionTable(run, directions) : empty("No trial has ended.")),
  ];
}

// plotly has no time zones, so it is given the local time as if that were UTC.
const localTime = (seconds) => new Date((seconds - new Date(seconds * 1000).getTimezoneOffset() * 60) * 1000).toISOString().slice(0, -1);

function timeline(view, trials) {
  const isRunning = view.status.status === "running";
  const now = isRunning ? Date.now() / 1000 : Math.max(...trials.map((trial) => trial.ended_at ?? trial.started_at));
  const workers = [...new Set(trials.map((trial) => trial.worker))].sort((a, b) => a - b);
  const byDirection = Map.groupBy(trials, (trial) => trial.direction);
  const tints = new Map([...byDirection.keys()].map((direction) => [direction, colour(directionVariable(direction))]));
  const bars = {
    type: "bar",
    orientation: "h",
    showlegend: false,
    y: trials.map((trial) => `Worker ${trial.worker}`),
    base: trials.map((trial) => localTime(trial.started_at)),
    x: trials.map((trial) => 1000 * Math.max(0.1, (trial.ended_at ?? now) - trial.started_at)),
    marker: {
      color: trials.map((trial) => (trial.standing === "disqualified" ? colour("bad") : trial.standing === "held" ? colour("warn") : tints.get(trial.direction))),
      opacity: trials.map((trial) => (["discarded", "rescored"].includes(trial.standing) ? 0.4 : 1)),
      pattern: { shape: trials.map((trial) => PATTERNS[trial.standing] ?? (trial.score == null ? "/" : "")), size: 6 },
      line: { color: colour("card"), width: 1 },
    },
    hovertext: trials.map((trial) =>
      [`Trial ${trial.trial}, epoch ${trial.epoch}`, trial.direction, `${standingOf(view, trial)} ${format.score(trial.score)}`].map(literal).join("<br>")),
    hoverinfo: "text",
    customdata: trials.map((trial) => address("trial", { run: view.run, id: trial.trial })),
  };
  const keys = [...tints].slice(-MOST_IN_LEGEND).map(([direction, color]) =>
    ({ name: literal(direction), x: [null], y: [null], mode: "markers", marker: { color, symbol: "square", size: 11 } }));
  const layout = {
    barmode: "overlay",
    bargap: 0.35,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    xaxis: axis(null, { type: "date" }),
    yaxis: axis(null, { type: "category", categoryarray: workers.map((worker) => `Worker ${worker}`).reverse(), fixedrange: true, showgrid: false }),
  };
  return chart(view, "Each Worker's trials over time, coloured by direction", [bars, ...keys], layout, 130 + 46 * workers.length);
}

const directionTable = (run, directions) => table("Directions", [
  ["Direction", (each) => directionTag(each.direction)],
  ["Best score", (each) => format.score(each.best_score), "number"],
  ["Improved", (each) => format.count(each.improved), "number"],
  ["Not better", (each) => format.count(each.not_better), "number"],
  ["Undecided", (each) => format.count(each.undecided), "number"],
  ["Inconclusive", (each) => format.count(each.inconclusive), "number"],
  ["First epoch", (each) => link(each.first_epoch, "epoch", { run, id: each.first_epoch }), "number"],
  ["Last epoch", (each) => link(each.last_epoch, "epoch", { run, id: each.last_epoch }), "number"],
], directions);
