// One candidate: where it came from, what the judge said, its changes and its files.

import { api, apiUrl, feed } from "../lib/api.js";
import { cached } from "../lib/cache.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { sentence } from "../lib/wording.js";
import { approve, disqualify } from "../parts/actions.js";
import { changeList, fileList } from "../parts/files.js";
import { verbatim } from "../parts/invocations.js";
import { scoreText } from "../parts/results.js";
import { badge, candidateLink, card, choice, columns, directionTag, empty, facts, folded, link, prose } from "../parts/widgets.js";

export async function candidatePage(view) {
  const { run, id, status } = view;
  const details = await api("candidate", { run, candidate: id });
  const { candidate, parents } = details;
  const disqualification = details.disqualified && (await feed("disqualification", { run, candidate }));
  const trial = details.trial == null ? null : await feed("trial", { run, trial: details.trial });
  const others = [...new Set([...parents, 0, status.best_candidate ?? 0])].filter((other) => other !== candidate);
  const base = view.query.get("base") ?? (candidate > 0 ? String(others[0]) : null);
  const changes = base != null && (await cached(view, "changes", [base, candidate, details.measurements.length > 0], () => feed("changes", { run, a: base, b: candidate })));
  const roleOf = (other) => (other === 0 ? "seed" : `${parents.includes(other) ? "parent" : "best"} #${other}`);
  const download = h("a", { class: "button", href: apiUrl("export", { run, candidate }) }, "Download all");
  return [
    columns(origin(view, details, trial, disqualification), card("What the judge said", null, measurements(run, details))),
    changes && card("Changes", ["since", choice(view, "base", others.map((other) => [String(other), roleOf(other)]), base)], changeList(changes)),
    card("Files", download, fileList({ run, candidate }, details.files)),
  ];
}

function origin({ run, status }, details, trial, disqualification) {
  const { candidate, disqualified, parents } = details;
  const isHeld = details.review === "held" && !disqualified;
  const badges = [
    candidate === status.best_candidate && badge("best", "good"),
    disqualified && badge("disqualified", "bad"),
    details.review && !disqualified && badge(details.review),
    details.verdict === "undecided" && !disqualified && !isHeld && badge("undecided"),
  ];
  const maker = format.maker(details);
  const verified = status.verification?.candidate === candidate && status.verification.change != null && status.verification;
  const spread = details.spread == null ? "" : ` ± ${details.spread.toPrecision(2)}`;
  const title = [candidate ? `Candidate ${candidate}` : "The seed", badges.map((each) => each && [" ", each])];
  return card(title, [isHeld && approve(run, candidate), candidate > 0 && !disqualified && disqualify(run, candidate)], facts([
    ["Score", details.score != null && (disqualified ? scoreText(details.score, "disqualified") : details.repeats ? `${format.score(details.score)}${spread}, from ${details.repeats} repeats` : details.score)],
    ["Why", disqualified ? sentence(disqualification) : isHeld && "Its score is past the task's bound, and does not count until you approve it."],
    ["Verified change", verified && `${format.change(verified)} from the seed (${format.intervalLabel(verified)}${format.interval(verified)})`],
    ["Duel", !disqualified && details.duel],
    ["Holdout", details.holdout_score != null && scoreText(details.holdout_score, disqualified && "disqualified")],
    ["Name in plans", candidate > 0 && details.label],
    [parents.length > 1 ? "Parents" : "Parent", parents.length > 0 && parents.map((id) => [candidateLink(run, id), " "])],
    ["Made by", maker && [maker, trial && [" in ", link(`trial ${trial.trial}`, "trial", { run, id: trial.trial }), " ", trial.standing && badge(trial.standing)]]],
    ["Direction", details.direction && directionTag(details.direction)],
    ["Proposal", prose(details.proposal)],
    ["Worker's claim", prose(details.report)],
    ["Diagnostics", !details.measurements.length && prose(details.detail)],
  ]));
}

function measurements(run, { candidate, disqualified, review, measurements: all }) {
  if (!all.length) return empty("No measurement of its own: it awaits the judge, broke a rule, or repeats an earlier candidate's files.");
  const entries = all.map((each, index) => {
    const title = [`${each.purpose === "first" ? each.split : each.purpose} `, badge(each.status, disqualified || review === "held" ? "plain" : each.status), " ", each.score != null && h("b", {}, format.score(each.score))];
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
  const isRepeat = (index) => !["first", "holdout"].includes(all[index].purpose);
  const repeats = entries.filter((_, index) => isRepeat(index));
  return [entries.filter((_, index) => !isRepeat(index)), repeats.length > 0 && folded(["Repeats", ` (${repeats.length})`], repeats)];
}
