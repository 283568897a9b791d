// One trial: what was asked, what came of it, and all that the Worker saw and said.

import { api, feed } from "../lib/api.js";
import { cached } from "../lib/cache.js";
import * as format from "../lib/format.js";
import { sentence } from "../lib/wording.js";
import { invocationCards } from "../parts/invocations.js";
import { runbookCard } from "../parts/phases.js";
import { isUntrusted, scoreText, trialChange } from "../parts/results.js";
import { badge, candidateLink, card, columns, directionTag, facts, link, prose, standingOf } from "../parts/widgets.js";

export async function trialPage(view) {
  const { run, id, status } = view;
  const trial = await feed("trial", { run, trial: id });
  const invocations = await cached(view, "transcript", trial.transcript_version, () => api("invocations", { run, trial: id }));
  const standing = standingOf(view, trial);
  const isRevised = trial.outcome !== trial.standing;
  return [
    columns(
      card(`Trial ${trial.trial}`, badge(standing), facts([
        ["Score", trial.score != null && scoreText(trial.score, standing)],
        ["Change", trialChange(status, trial)],
        ["Why", trial.reason && (isRevised || !trial.detail) && sentence(trial.reason)],
        ["Duel", !isUntrusted(standing) && trial.duel?.sentence],
        ["When it ended", isRevised && `Recorded as ${trial.outcome}`],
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
    invocationCards(invocations, standing === "running" && trial.transcript_version.at(-1) >= 0),
  ];
}
