// One candidate: where it came from, what the judge said, its changes and its files.

import { api, apiUrl, feed } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { approve, disqualify } from "../parts/actions.js";
import { changeList, fileList } from "../parts/files.js";
import { verbatim } from "../parts/invocations.js";
import { badge, candidateLink, card, choice, columns, directionTag, empty, facts, folded, link, prose } from "../parts/widgets.js";

export async function candidatePage(view) {
  const { run, id, status } = view;
  const details = await api("candidate", { run, candidate: id });
  const { candidate } = details;
  const parents = await feed("parents", { run, candidate });
  view.live = false;
  const others = [...new Set([...parents, 0, status.best_candidate ?? 0])].filter((other) => other !== candidate);
  const base = view.query.get("base") ?? (candidate > 0 ? String(others[0]) : null);
  const changes = base != null && (await feed("changes", { run, a: base, b: candidate }));
  const roleOf = (other) => (other === 0 ? "seed" : `${parents.includes(other) ? "parent" : "best"} #${other}`);
  const download = h("a", { class: "button", href: apiUrl("export", { run, candidate }) }, "Download all");
  return [
    columns(origin(view, details, parents), card("What the judge said", null, measurements(run, details))),
    changes && card("Changes", ["since", choice(view, "base", others.map((other) => [String(other), roleOf(other)]), base)], changeList(changes)),
    card("Files", download, fileList({ run, candidate }, details.files)),
  ];
}

function origin({ run, status }, details, parents) {
  const { candidate, disqualified, worker, trial } = details;
  const isHeld = details.review === "held" && !disqualified;
  const badges = [
    candidate === status.best_candidate && badge("best", "good"),
    disqualified && badge("disqualified", "bad"),
    details.review && !disqualified && badge(details.review),
  ];
  const maker = format.maker({ candidate, worker, direction: details.direction, is_merge: parents.length > 1 });
  const spread = details.spread == null ? "" : ` ± ${details.spread.toPrecision(2)}`;
  const title = [candidate ? `Candidate ${candidate}` : "The seed", badges.map((each) => each && [" ", each])];
  return card(title, [isHeld && approve(run, candidate), candidate > 0 && !disqualified && disqualify(run, candidate)], facts([
    ["Score", details.score != null && `${details.score}${details.repeats ? `${spread}, from ${details.repeats} repeats` : ""}`],
    ["Duel", details.duel],
    ["Holdout", details.holdout_score],
    [parents.length > 1 ? "Parents" : "Parent", parents.length > 0 && parents.map((id) => [candidateLink(run, id), " "])],
    ["Made by", maker && [maker, trial != null && [" in ", link(`trial ${trial}`, "trial", { run, id: trial }), " ", details.outcome && badge(details.outcome)]]],
    ["Direction", details.direction && directionTag(details.direction)],
    ["Proposal", prose(details.proposal)],
    ["Worker's claim", prose(details.report)],
    ["Diagnostics", !details.measurements.length && prose(details.detail)],
  ]));
}

function measurements(run, { candidate, measurements: all }) {
  if (!all.length) return empty("No measurement of its own: it awaits the judge, broke a rule, or repeats an earlier candidate's files.");
  return all.map((each, index) => {
    const title = [`${each.purpose.startsWith("verify") ? each.purpose : each.split} `, badge(each.status), " ", each.score != null && h("b", {}, format.score(each.score))];
    const body = [
      facts([
        ["Feedback", prose(each.feedback)],
        ...Object.entries(each.metrics).map(([name, value]) => [name, typeof value === "number" ? format.score(value) : JSON.stringify(value)]),
        ["Took", `${each.seconds.toFixed(2)} s`],
        ["Judge", h("code", {}, each.judge_version)],
      ]),
      each.log ? folded("Log, which no agent sees", verbatim(`Log ${index + 1}`, each.log)) : null,
      each.files.length > 0 && fileList({ run, candidate, measurement: index + 1 }, each.files),
    ];
    return folded(title, body, index === 0);
  });
}
