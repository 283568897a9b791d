// All the runs of the database.

import { address, go } from "../lib/address.js";
import { feed } from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { reworded } from "../lib/wording.js";
import { stateBadge } from "../parts/state.js";
import { badge, card, link, meter, note, table, withCode } from "../parts/widgets.js";

const ticked = new Set();

export async function runsPage() {
  const runs = (await feed("headings")).map((heading) => ({ ...heading.status, heading }));
  const title = h("h1", {}, "Runs");
  if (!runs.length) return [title, firstSteps()];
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
    ["State", (each) => [stateBadge(each.heading), warnings(each), whyPaused(each)]],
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

const FIRST_STEPS = [
  ["Try a short run on a small local model. It needs no key, and downloads about 1 GB.", "sla demo"],
  ["Or give a bundled task to a hosted model. The daemon needs the provider's key in its environment.",
    "sla submit --task circle-packing --model anthropic/claude-opus-5-5 --tokens 5M"],
  ["Or make a task of your own project, check it, and queue it.", [
    "sla init mine --from ~/src/parser --editable src/ --test 'pytest -q' --bench 'python bench.py'",
    "sla check mine",
    "sla submit mine/run.yaml --model anthropic/claude-opus-5-5 --tokens 5M",
  ].join("\n")],
];

const firstSteps = () => card("No runs yet", null,
  FIRST_STEPS.map(([text, commands]) => [h("p", {}, text), h("div", { class: "text" }, h("pre", {}, commands))]),
  note("Use a terminal in the folder where you started `sla serve`, or give the same `--db`. The run will appear here by itself."));

const whyPaused = ({ status, stop_detail }) =>
  status === "paused" && stop_detail && h("div", { class: "reason" }, withCode(reworded(stop_detail)));

const warnings = (status) => [
  status.outage_since && [" ", h("span", { title: status.outage_cause }, badge(`outage since ${format.isoMoment(status.outage_since)}`, "warn"))],
  status.retry_at && [" ", badge("will be retried", "info")],
  status.integrity === "shared" && [" ", badge("shared judge", "bad")],
  status.sandbox === "none" && [" ", badge("no sandbox", "bad")],
  status.held.length > 0 && [" ", badge(`${status.held.length} held`, "held")],
];
