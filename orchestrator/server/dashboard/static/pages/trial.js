// One trial: what was asked, what came of it, and all that the Worker saw and said.

import { api, feed } from "../lib/api.js";
import * as format from "../lib/format.js";
import { invocationCards } from "../parts/invocations.js";
import { runbookCard } from "../parts/phases.js";
import { candidateLink, card, columns, directionTag, facts, link, outcomeBadge, prose } from "../parts/widgets.js";

export async function trialPage(view) {
  const { run, id, status } = view;
  const [trial, invocations] = await Promise.all([feed("trial", { run, trial: id }), api("invocations", { run, trial: id })]);
  view.live = trial.outcome == null;
  const compared = !trial.duel && format.comparedWith(status, trial.score, trial.parent_score, "its parent");
  return [
    columns(
      card(`Trial ${trial.trial}`, outcomeBadge(view, trial.outcome), facts([
        ["Score", trial.score != null && format.score(trial.score) + (compared ? ` (${compared})` : "")],
        ["Duel", trial.duel],
        ["Candidate", trial.candidate != null && candidateLink(run, trial.candidate)],
        ["Started from", candidateLink(run, trial.parent)],
        ["Tokens", format.count(trial.tokens)],
        ["Started", format.moment(trial.started_at)],
        ["Took", trial.ended_at && format.duration(trial.ended_at - trial.started_at)],
        ["Diagnostics", prose(trial.detail)],
      ])),
      card("Assignment", link(`Epoch ${trial.epoch}`, "epoch", { run, id: trial.epoch }), facts([
        ["Worker", trial.worker],
        ["Direction", directionTag(trial.direction)],
        ["Proposal", prose(trial.proposal)],
        ["Worker's claim", prose(trial.report)],
      ]))),
    trial.runbook != null && runbookCard(await feed("runbook", { id: trial.runbook })),
    invocationCards(invocations),
  ];
}
