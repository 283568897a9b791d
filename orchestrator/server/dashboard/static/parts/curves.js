// The best score against what was spent.

import { address } from "../lib/address.js";
import { axis, literal } from "../lib/charts.js";
import * as format from "../lib/format.js";
import { colour } from "../lib/theme.js";
import { choice } from "./widgets.js";

const MOST_MARKED = 100;
const TIME_UNITS = [["days", 86400], ["hours", 3600], ["minutes", 60], ["seconds", 1]];

/** The x axis that the address asks for, among those that mean something for these runs. */
export function spendAxis(view, ends, isPriced) {
  const longest = Math.max(...ends.map((end) => end.seconds));
  const [unit, size] = TIME_UNITS.find(([, each]) => longest >= 3 * each) ?? TIME_UNITS.at(-1);
  const hasTokens = ends.some((end) => end.tokens > 0);
  const options = [
    hasTokens && { key: "tokens", name: "Tokens", title: "tokens", of: (point) => point.tokens, ticks: { tickformat: "~s" } },
    hasTokens && isPriced && { key: "cost", name: "Cost", title: "US dollars", of: (point) => point.usd, ticks: { tickprefix: "$" } },
    { key: "time", name: "Time", title: `active ${unit}`, of: (point) => point.seconds / size },
  ].filter(Boolean);
  const chosen = options.find(({ key }) => key === view.query.get("x")) ?? options[0];
  return {
    of: chosen.of,
    layout: axis(chosen.title, { showgrid: false, showline: true, ...chosen.ticks }),
    choice: choice(view, "x", options.map(({ key, name }) => [key, name]), chosen.key),
  };
}

/**
 * The y axis that the address asks for: `fitted`, which the daemon chose, or one for all the `points`.
 * A point is `{x, y, text, address}`, with a `name` of its own or a `noun` to be counted by.
 */
export function scoreAxis(view, { metric, direction }, fitted, points) {
  const canBeLog = points.every((point) => point.y > 0);
  const options = [[null, "Fit"], ["linear", "Linear"], canBeLog && ["log", "Log"]].filter(Boolean);
  const [chosen] = options.find(([value]) => value === view.query.get("y")) ?? options[0];
  const ends = chosen == null && fitted ? [fitted.low, fitted.high] : null;
  const isLog = ends ? fitted.is_log : chosen === "log";
  const beyond = ends ? points.filter((point) => point.y < ends[0] || point.y > ends[1]) : [];
  const title = `${metric} · ${direction === "minimize" ? "lower" : "higher"} is better${isLog ? " · log scale" : ""}`;
  const scale = isLog ? { type: "log", minorloglabels: "complete", range: ends?.map(Math.log10) } : { type: "linear", range: ends ?? undefined };
  return {
    layout: { yaxis: axis(title, { ...scale, separatethousands: true }), yaxis3: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true } },
    beyond: beyond.length > 0 && atEdge(beyond, ends[1]),
    note: beyond.length > 0 && `Beyond the axis, and marked at its edge: ${listed(beyond)}. Linear shows them all.`,
    choice: choice(view, "y", options, chosen),
  };
}

const atEdge = (points, top) => ({
  name: "beyond the axis",
  yaxis: "y3",
  x: points.map((point) => point.x),
  y: points.map((point) => (point.y > top ? 0.985 : 0.015)),
  mode: "markers",
  marker: { symbol: points.map((point) => (point.y > top ? "triangle-up" : "triangle-down")), size: 9, color: colour("muted") },
  text: points.map((point) => point.text),
  hoverinfo: "text",
  customdata: points.map((point) => point.address),
});

function listed(points) {
  const named = new Map(points.filter((point) => point.name).map(({ name, y }) => [name, `${name} (${format.score(y)})`]));
  const counted = Map.groupBy(points.filter((point) => !point.name), (point) => point.noun);
  return new Intl.ListFormat("en-GB").format([...named.values(), ...[...counted].map(([noun, all]) => format.plural(all.length, noun))]);
}

/** The bests as points for `scoreAxis`. `key` picks the split. */
export const bestPoints = (run, bests, x, key = "score") =>
  bests.filter((best) => best[key] != null).map((best) => ({
    x: x.of(best),
    y: best[key],
    text: `${key === "score" ? "best" : "its holdout"}: ${format.score(best[key])} (${format.candidateName(best.candidate)})`,
    address: address("candidate", { run, id: best.candidate }),
    name: key === "score" && best.candidate === 0 && "the seed",
    noun: key === "score" ? "earlier best" : "holdout score",
  }));

/** A step for each new best, carried on to the end of the spend. `key` picks the split. */
export function steps(run, { bests, end }, x, { key = "score", name, variable, dash, symbol }) {
  const points = [...bests, { ...bests.at(-1), ...end }];
  const tint = colour(variable);
  return {
    name: literal(name),
    x: points.map(x.of),
    y: points.map((point) => point[key]),
    mode: bests.length > MOST_MARKED ? "lines" : "lines+markers",
    line: { shape: "hv", color: tint, width: dash ? 1.75 : 2.5, dash },
    marker: { color: tint, symbol, size: points.map((_, n) => (n < bests.length ? 7 : 0)), opacity: 1, line: { width: 0 } },
    text: points.map((point) => literal(`${name}: ${format.score(point[key])} (${format.candidateName(point.candidate)})`)),
    hoverinfo: "text",
    customdata: points.map((point) => address("candidate", { run, id: point.candidate })),
  };
}

export function thinning({ trial_stride, best_stride }) {
  const parts = [
    trial_stride > 1 && `one trial in each ${format.count(trial_stride)}, drawn at random`,
    best_stride > 1 && `one new best in each ${format.count(best_stride)}, with the first and the last`,
  ].filter(Boolean);
  return parts.length ? `A long run is thinned: this shows ${parts.join(", and ")}.` : null;
}
