// The lineage graph: generations from left to right, with the best's ancestry along the top.

import { address } from "../lib/address.js";
import { svg } from "../lib/dom.js";
import { candidateName, maker, score } from "../lib/format.js";
import { directionVariable } from "../lib/theme.js";

const [COLUMN, ROW, MARGIN, RADIUS, DETOUR] = [140, 42, 36, 7, 16];

/** A column and a row for each candidate. They come in order, so parents precede children. */
function layOut(candidates) {
  const nodes = new Map(candidates.map((each) => [each.candidate, { ...each, children: [], height: 0 }]));
  for (const node of nodes.values()) {
    node.column = Math.max(-1, ...node.parents.map((id) => nodes.get(id).column)) + 1;
    nodes.get(node.parents[0])?.children.push(node);
  }
  const byImportance = (a, b) => b.winning - a.winning || b.height - a.height;
  for (const node of [...nodes.values()].reverse()) {
    node.children.sort(byImportance);
    node.height = Math.max(0, ...node.children.map((child) => child.height + 1));
  }
  // A line of descent takes one row: the highest that lies below all that is already in its columns.
  const nextFree = [];
  const place = (first, highest) => {
    const line = [first];
    while (line.at(-1).children.length) line.push(line.at(-1).children[0]);
    const spanned = Array.from({ length: line.at(-1).column - first.column + 1 }, (_, n) => first.column + n);
    const row = Math.max(highest, ...spanned.map((column) => nextFree[column] ?? 0));
    for (const column of spanned) nextFree[column] = row + 1;
    for (const node of line.reverse()) {
      node.row = row;
      for (const child of node.children.slice(1)) place(child, row + 1);
    }
  };
  const roots = [...nodes.values()].filter((node) => !node.parents.length);
  for (const root of roots.sort(byImportance)) place(root, 0);
  return nodes;
}

const centre = ({ column, row }) => [MARGIN + column * COLUMN, MARGIN + row * ROW];

function edge(parent, child, position) {
  const [[x0, y0], [x1, y1]] = [centre(parent), centre(child)];
  // A long edge runs between the rows, or it would seem to come from the points that it passes.
  const isDetour = child.column > parent.column + 1 && (position > 0 || y1 !== y0);
  const level = isDetour ? y0 + DETOUR : y0;
  const [turn, bend] = [x1 - 26, Math.min(10, Math.abs(y1 - level) / 2) * Math.sign(y1 - level)];
  const d = `M${x0},${y0}l${level - y0},${level - y0}H${turn - 10}q10,0 10,${bend}V${y1 - bend}q0,${bend} 10,${bend}H${x1}`;
  return svg("path", { d, class: ["edge", child.winning && "winning", position > 0 && "merged"].filter(Boolean).join(" ") });
}

function dot(run, node, best) {
  const [x, y] = centre(node);
  const result = node.disqualified ? "disqualified" : node.held ? "held" : node.score == null ? "no score" : score(node.score);
  const isUndecided = node.duel?.verdict === "undecided" && node.score != null && !node.disqualified;
  const origin = node.direction ?? maker(node);
  const label = [candidateName(node.candidate), result, isUndecided && "undecided", origin, node.candidate === best && "the best"].filter(Boolean).join(", ");
  const isHollow = node.score == null || node.disqualified;
  const tint = `var(--${node.disqualified ? "bad" : node.held ? "warn" : directionVariable(node.direction)})`;
  return svg("a", { href: address("candidate", { run, id: node.candidate }), "aria-label": label, class: node.winning ? "node winning" : "node" },
    svg("title", {}, label),
    node.candidate === best && svg("circle", { cx: x, cy: y, r: RADIUS + 5, class: "halo" }),
    svg("circle", { cx: x, cy: y, r: RADIUS, style: { stroke: tint, fill: isHollow || isUndecided ? "var(--card)" : tint } }),
    isUndecided && svg("path", { d: `M${x},${y - RADIUS}a${RADIUS},${RADIUS} 0 0 0 0,${2 * RADIUS}z`, style: { fill: tint } }),
    svg("text", { x: x + 13, y: y - 7, style: node.disqualified || node.held ? { fill: tint } : {} }, result, svg("tspan", { dx: 6, class: "id" }, candidateName(node.candidate))));
}

export function graph(run, candidates, best) {
  const nodes = layOut(candidates);
  const all = [...nodes.values()];
  const edges = all.toSorted((a, b) => a.winning - b.winning)
    .flatMap((node) => node.parents.map((id, position) => edge(nodes.get(id), node, position)));
  const width = Math.max(...all.map((node) => centre(node)[0])) + COLUMN;
  const height = Math.max(...all.map((node) => centre(node)[1])) + MARGIN;
  return svg("svg", { class: "graph", width, height }, edges, all.map((node) => dot(run, node, best)));
}
