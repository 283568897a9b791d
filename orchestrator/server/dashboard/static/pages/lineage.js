// Which candidate came from which.

import { changed } from "../lib/address.js";
import { feed } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { graph } from "../parts/graph.js";
import { changeText, duelBadge } from "../parts/results.js";
import { badge, candidateLink, card, directionTag, empty, link, note, pager, scroller, table } from "../parts/widgets.js";

const CANDIDATES_SHOWN = 150;
const MOST_IN_LEGEND = 10;

export async function lineagePage(view) {
  const { run, status } = view;
  const best = status.best_candidate;
  const { candidates, first, last, newest } = await feed("family", { run, size: CANDIDATES_SHOWN, until: view.query.get("until") });
  const isPart = first > 0 || last < newest;
  const isBestElsewhere = best != null && (best < first || best > last);
  const tools = [
    pager(view, first > 0 ? first - 1 : null),
    isBestElsewhere && h("a", { class: "button", href: changed(view, { until: best }) }, "Go to the best"),
  ];
  const directions = [...new Set(candidates.map((each) => each.direction))].filter(Boolean);
  const winners = candidates.filter((each) => each.winning).reverse();
  return [
    card("Lineage", tools,
      h("ul", { class: "legend" }, directions.slice(-MOST_IN_LEGEND).map((direction) => h("li", {}, directionTag(direction)))),
      scroller(`Lineage graph from candidate ${first}`, graph(run, candidates, best), { class: "scroll canvas", "data-from-end": true }),
      note("The heavy line leads to the best, which has a ring. A hollow point has no score that counts, a half-filled one is undecided, and a dashed line is the other parent of a merge or a port."),
      note(isPart && `Candidates ${format.count(first)} to ${format.count(last)} of ${format.count(newest)}, with their parents.`)),
    card(`The best's ancestry${isPart ? ", in this part" : ""}`, null, winners.length ? ancestry(view, winners) : empty("The best has no ancestor here.")),
  ];
}

const ancestry = ({ run, status }, winners) => table("Ancestry", [
  ["Candidate", (each) => [candidateLink(run, each.candidate), each.candidate > 0 && h("span", { class: "dim" }, ` ${each.label}`)]],
  ["Score", (each) => (each.held ? badge("held") : format.score(each.score)), "number"],
  ["Gain", (each) => (each.gain ? changeText(status, each.gain) : "–")],
  winners.some((each) => each.duel) && ["Duel", (each) => duelBadge(each.duel) ?? "–"],
  ["Direction", (each) => directionTag(each.direction)],
  ["From", (each) => each.parents.map((id) => [candidateLink(run, id), " "])],
  ["Epoch", (each) => (each.epoch ? link(each.epoch, "epoch", { run, id: each.epoch }) : "–"), "number"],
  ["Made by", (each) => format.maker(each) ?? "–"],
].filter(Boolean), winners);
