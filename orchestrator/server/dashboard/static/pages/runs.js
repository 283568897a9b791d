// All the runs of the database.

import { address, go } from "../lib/address.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { stateBadge } from "../parts/heading.js";
import { badge, card, empty, link, meter, table } from "../parts/widgets.js";

const ticked = new Set();

export async function runsPage() {
  const [runs, queue] = await Promise.all([api("runs"), api("queue")]);
  const title = h("h1", {}, "Runs");
  if (!runs.length) {
    return [title, card("No runs yet", null, empty("Queue one with `sla submit CONFIG`. It will appear here by itself."))];
  }
  const waiting = new Set(queue.filter((entry) => !entry.daemon).map((entry) => entry.run));
  const onclick = () => go(address("compare", { runs: [...ticked] }));
  const compare = h("button", { type: "button", disabled: ticked.size < 2, onclick }, "Compare ticked runs");
  const tick = ({ run }) => h("input", {
    type: "checkbox",
    "aria-label": `Compare ${run}`,
    checked: ticked.has(run),
    onchange: ({ target }) => {
      ticked[target.checked ? "add" : "delete"](run);
      compare.disabled = ticked.size < 2;
    },
  });
  const two = (main, below) => [h("div", {}, main), h("div", { class: "dim" }, below)];
  const rows = table("Runs", [
    ["", tick],
    ["Run", (each) => two(h("b", {}, link(each.run, "overview", { run: each.run })), each.task)],
    ["State", (each) => [stateBadge(each, waiting.has(each.run)), warnings(each)]],
    ["Best", (each) => two(format.score(each.best_score), format.changeFromSeed(each))],
    ["Tokens", ({ tokens, budget }) => budget.tokens
      ? [`${format.tokens(tokens)} of ${format.tokens(budget.tokens)}`, meter(tokens / budget.tokens)]
      : format.tokens(tokens)],
    ["Cost", (each) => format.dollars(each.usd), "number"],
    ["Trials", (each) => format.count(each.trials), "number"],
    ["Active", (each) => format.duration(each.active_seconds), "number"],
  ], runs.toReversed());
  return [title, card(`${format.plural(runs.length, "run")}, the newest first`, compare, rows)];
}

const warnings = (status) => [
  status.outage_since && [" ", h("span", { title: status.outage_cause }, badge(`outage since ${format.isoMoment(status.outage_since)}`, "warn"))],
  status.retry_at && [" ", badge("will be retried", "info")],
  status.integrity === "shared" && [" ", badge("shared judge", "bad")],
  status.sandbox === "none" && [" ", badge("no sandbox", "bad")],
  status.held.length > 0 && [" ", badge(`${status.held.length} held`, "held")],
];
