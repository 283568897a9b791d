// Runbook runs: those of a run's trials, or those that stand alone.

import { feed } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { phaseStrip, runbookCard, runbookStatus } from "../parts/phases.js";
import { card, empty, link, pager, table } from "../parts/widgets.js";

export async function runbooksPage(view) {
  const { run } = view;
  const { runbooks, earlier } = await feed("runbooks", { run, size: 50, until: view.query.get("until") });
  const whose = ({ id, name, trial }) => (run ? link(`Trial ${trial}`, "trial", { run, id: trial }) : link(name, "runbook", { id }));
  const rows = table("Runbook runs", [
    [run ? "Trial" : "Name", whose],
    ["Runbook", (each) => each.runbook],
    ["State", runbookStatus],
    ["Phase", phaseStrip, "wide"],
    ["Changed", (each) => moment(each.updated_at), "dim"],
  ], runbooks);
  const none = run ? "No trial has followed a runbook." : "Start one with `sla runbook start`. Those of Workers are with their run.";
  return [
    !run && h("h1", {}, "Runbooks"),
    card(run ? "Each trial's phase" : "Outside any run", pager(view, earlier), runbooks.length ? rows : empty(none)),
  ];
}

export async function runbookPage(view) {
  const details = await feed("runbook", { id: view.id });
  return [h("h1", {}, details.name ?? `Trial ${details.trial}`), runbookCard(details)];
}
