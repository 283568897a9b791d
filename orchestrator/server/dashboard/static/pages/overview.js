// A run in ten seconds.

import { feed } from "../lib/api.js";
import { cached } from "../lib/cache.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { withdraw } from "../parts/actions.js";
import { progressCard } from "../parts/progress.js";
import { tiles, verdict } from "../parts/standing.js";
import { candidateLink, card, columns, directionTag, empty, link, note, prose, stack, swatch, table } from "../parts/widgets.js";

const OUTCOME_COLOURS = {
  kept: "good",
  promoted: "series-5",
  approved: "series-2",
  undecided: "undecided",
  discarded: "faint",
  rescored: "series-9",
  unchanged: "series-6",
  disqualified: "bad",
  invalid: "series-8",
  failed: "series-3",
  held: "warn",
  error: "series-7",
  interrupted: "muted",
  running: "accent",
  open: "accent",
};

export async function overviewPage(view) {
  const read = () => Promise.all(["progress", "standings"].map((name) => feed(name, { run: view.run })));
  const [progress, standings] = await cached(view, "chart", view.step, read, ([{ trial_stride }]) => trial_stride > 1);
  return [
    verdict(view, progress),
    tiles(view, progress),
    progressCard(view, progress),
    columns(lanes(view), outcomes(view, standings)),
    view.guidance.length > 0 && guidance(view),
  ];
}

const guidance = ({ run, guidance: standing }) => card("Guidance", null, table("Guidance", [
  ["What every plan is told", (each) => prose(each.text), "wide"],
  ["", (each) => withdraw(run, each.number)],
], standing));

function lanes({ run, status }) {
  if (!status.lanes.length) return card("Lanes", null, empty("Lanes begin with the first plan."));
  return card("Lanes", link("Latest plan", "epoch", { run, id: status.epochs }), table("Lanes", [
    ["Worker", (lane) => lane.worker],
    ["Direction", (lane) => directionTag(lane.direction)],
    ["Candidate", (lane) => candidateLink(run, lane.candidate)],
    ["Score", (lane) => format.score(lane.score), "number"],
  ], status.lanes));
}

function outcomes({ run, status }, standings) {
  const counts = { ...standings, running: status.outcomes.running, open: status.outcomes.open };
  const counted = Object.entries(OUTCOME_COLOURS).filter(([outcome]) => counts[outcome]);
  if (!counted.length) return card("Outcomes", null, empty("No trial has started."));
  const entry = ([outcome, variable]) => {
    const filter = ["running", "open"].includes(outcome) ? null : outcome;
    return h("li", {}, swatch(variable), link(`${format.count(counts[outcome])} ${outcome}`, "trials", { run, outcome: filter }));
  };
  return card("Outcomes", null,
    stack(counted.map(([outcome, variable]) => [counts[outcome], variable])),
    h("ul", { class: "legend" }, counted.map(entry)),
    note(status.unplanned_epochs && `${format.plural(status.unplanned_epochs, "epoch")} had no usable plan; Events says why.`),
    note(status.truncated_contexts && `${format.plural(status.truncated_contexts, "context")} left out part of the task or code.`));
}
