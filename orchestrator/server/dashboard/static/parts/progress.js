// The overview's chart: every trial as a point, under the best score and its holdout.

import { address } from "../lib/address.js";
import { chart, literal } from "../lib/charts.js";
import * as format from "../lib/format.js";
import { colour } from "../lib/theme.js";
import { sentence } from "../lib/wording.js";
import { bestPoints, scoreAxis, spendAxis, steps, thinning } from "./curves.js";
import { isUntrusted } from "./results.js";
import { card, empty, note } from "./widgets.js";

// How trials are drawn, from the back to the front. Those whose scores do not count stand in a strip below the axis.
const IN_STRIP = {
  "no score": { symbol: "line-ns-open", size: 9, color: "muted" },
  held: { symbol: "diamond", size: 9, color: "warn" },
  disqualified: { symbol: "x", size: 9, color: "bad" },
};
const ON_AXIS = {
  discarded: { color: "faint" },
  rescored: { color: "faint", symbol: "square" },
  undecided: { color: "undecided", symbol: "circle-open", line: { width: 2 } },
  kept: { color: "good" },
  promoted: { color: "good", symbol: "square" },
  approved: { color: "good", symbol: "diamond", size: 12 },
};

const kindOf = ({ standing, score }) => (score == null && !isUntrusted(standing) ? "no score" : standing);

export function progressCard(view, progress) {
  const { run, status } = view;
  const bests = progress.bests.filter((best) => best.score != null);
  if (!bests.length && !progress.trials.length) {
    return card("Progress", null, empty("Nothing has been scored yet. The seed comes first."));
  }
  const x = spendAxis(view, [progress.end], status.usd != null);
  const byKind = Map.groupBy(progress.trials, kindOf);
  const pointOf = (trial) => ({ x: x.of(trial), y: trial.score, text: describe(trial), address: address("trial", { run, id: trial.trial }), noun: "trial" });
  const scored = progress.trials.filter((trial) => kindOf(trial) in ON_AXIS);
  const known = view.best_known?.score;
  const y = scoreAxis(view, status, progress.axis, [
    ...bestPoints(run, bests, x),
    ...bestPoints(run, bests, x, "holdout_score"),
    ...scored.map(pointOf),
    ...(known == null ? [] : [{ x: x.of(progress.end), y: known, text: `best known: ${format.score(known)}`, name: "the best known" }]),
  ]);

  const dots = ([name, marker], index) => {
    const points = byKind.get(name)?.map(pointOf);
    return points && {
      name,
      x: points.map((point) => point.x),
      y: points.map((point) => (name in IN_STRIP ? 0 : point.y)),
      yaxis: name in IN_STRIP ? "y2" : "y",
      mode: "markers",
      marker: { size: scored.length > 400 ? 4 : 7, opacity: 0.8, ...marker, color: colour(marker.color) },
      text: points.map((point) => point.text),
      hoverinfo: "text",
      customdata: points.map((point) => point.address),
      legendrank: 20 - index,
    };
  };
  const shown = { bests, end: progress.end };
  const traces = [
    ...Object.entries({ ...IN_STRIP, ...ON_AXIS }).map(dots),
    bests.some((best) => best.holdout_score != null) && {
      ...steps(run, shown, x, { key: "holdout_score", name: "its holdout", variable: "holdout", dash: "dot", symbol: "diamond" }),
      legendrank: 2,
    },
    bests.length > 0 && { ...steps(run, shown, x, { name: "best", variable: "accent" }), legendrank: 1 },
    known != null && {
      name: "best known",
      x: [0, x.of(progress.end)],
      y: [known, known],
      mode: "lines",
      line: { color: colour("muted"), width: 1, dash: "dash" },
      hoverinfo: "y+name",
    },
    y.beyond,
  ].filter(Boolean);
  const hasStrip = Object.keys(IN_STRIP).some((name) => byKind.has(name));
  const layout = {
    ...y.layout,
    xaxis: { ...x.layout, anchor: hasStrip ? "y2" : "y" },
    yaxis: { ...y.layout.yaxis, domain: [hasStrip ? 0.08 : 0, 1] },
    yaxis2: { domain: [0, 0.06], visible: false, fixedrange: true },
  };
  const untrusted = ["disqualified", "held"].filter((name) => byKind.has(name));
  return card("Progress", [x.choice, y.choice],
    chart(view, `The best ${status.metric} and each trial's, against the spend`, traces, layout),
    note(y.note),
    note(untrusted.length > 0 && sentence(`${untrusted.join(" and ")} scores do not count, so those trials stand below the axis`)),
    note(thinning(progress)));
}

function describe({ trial, direction, standing, score }) {
  const result = score == null ? standing : `${standing}: ${format.score(score)}`;
  return [`Trial ${trial} · ${direction}`, result].map(literal).join("<br>");
}
