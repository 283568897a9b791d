// Tables that more than one page shows.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { duelBadge, isUntrusted, scoreText, trialChange } from "./results.js";
import { badge, candidateLink, directionTag, link, prose, standingOf, table } from "./widgets.js";

export function trialTable(view, trials) {
  const { run, status } = view;
  const result = (trial) => (trial.reason ? h("div", { class: "reason", title: trial.reason }, trial.reason) : trialChange(status, trial) ?? "–");
  return table("Trials", [
    ["Trial", (trial) => link(`Trial ${trial.trial}`, "trial", { run, id: trial.trial })],
    ["Outcome", (trial) => badge(standingOf(view, trial))],
    ["Score", (trial) => scoreText(trial.score, trial.standing), "number"],
    ["Change, or the reason for none", result, "wide"],
    trials.some((trial) => trial.duel) && ["Duel", (trial) => (trial.duel && !isUntrusted(trial.standing) ? duelBadge(trial.duel) : "–")],
    ["Direction", (trial) => directionTag(trial.direction)],
    ["Candidate", (trial) => candidateLink(run, trial.candidate)],
    ["Epoch", (trial) => link(trial.epoch, "epoch", { run, id: trial.epoch }), "number"],
    ["Worker", (trial) => trial.worker, "number"],
    ["Tokens", (trial) => format.tokens(trial.tokens), "number"],
    ["Took", (trial) => format.duration(trial.ended_at && trial.ended_at - trial.started_at), "number"],
    ["Started", (trial) => format.moment(trial.started_at), "dim"],
  ].filter(Boolean), trials);
}

export const eventTable = (events) => table("Events", [
  ["When", (event) => format.moment(event.happened_at), "dim"],
  ["Event", (event) => badge(event.kind, event.kind === "running" ? "info" : event.kind)],
  ["Detail", (event) => prose(event.detail), "wide"],
], events);
