// One epoch: the Advisor's plan, and the trials that carried it out.

import { address } from "../lib/address.js";
import { api, feed } from "../lib/api.js";
import { cached } from "../lib/cache.js";
import { h } from "../lib/dom.js";
import { invocationCards } from "../parts/invocations.js";
import { trialTable } from "../parts/tables.js";
import { card, directionTag, empty, note, prose, table } from "../parts/widgets.js";

export async function epochPage(view) {
  const { run, id } = view;
  const { epoch, last_epoch, fallback, assignments, trials, advised } = await feed("epoch", { run, epoch: id });
  const to = (text, other) => h("a", { class: "button", href: address("epoch", { run, id: other }) }, text);
  const plan = table("Plan", [
    ["Worker", (each) => each.worker],
    ["Direction", (each) => directionTag(each.direction)],
    ["Proposal", (each) => prose(each.proposal), "wide"],
  ], assignments);
  return [
    card(`Epoch ${epoch}`, [epoch > 1 && to("← Previous", epoch - 1), epoch < last_epoch && to("Next →", epoch + 1)],
      assignments.length ? plan : empty("There is no plan yet."),
      note(fallback && "The Advisor gave no usable plan, so the lanes kept their directions.")),
    trials.length > 0 && card("Trials", null, trialTable(view, trials)),
    advised && invocationCards(await cached(view, "transcript", assignments.length > 0 || view.step, () => api("invocations", { run, epoch }))),
  ];
}
