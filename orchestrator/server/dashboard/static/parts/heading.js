// Above every page of a run: its name and state, what must not be missed, and the tabs.

import { address } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { plural, tokens } from "../lib/format.js";
import { runActions } from "./actions.js";
import { outageNotice, stateBadge, stateNotice } from "./state.js";
import { candidateLink, link, notice } from "./widgets.js";

const TABS = {
  overview: "Overview",
  lanes: "Lanes",
  lineage: "Lineage",
  trials: "Trials",
  spend: "Spend",
  runbooks: "Runbooks",
  events: "Events",
};
const TAB_OF = { candidate: "lineage", trial: "trials", epoch: "lanes" };
const HELD_LISTED = 20;

export function runHeading(view) {
  const { run, status, parent_run: parent } = view;
  const about = [
    `${status.task}: ${status.direction} ${status.metric}`,
    status.sandbox && `sandbox: ${status.sandbox}`,
    `${status.integrity} judge`,
    parent && ["forked from ", link(parent, "overview", { run: parent }), ` at ${tokens(view.fork_tokens)} tokens`],
  ];
  const offered = Object.entries(TABS).filter(([page]) => page !== "runbooks" || view.has_runbooks);
  const tabs = offered.map(([page, text]) =>
    h("a", { href: address(page, { run }), "aria-current": page === (TAB_OF[view.page] ?? view.page) && "page" }, text));
  return [
    h("div", { class: "title" },
      h("div", {},
        h("h1", {}, run, " ", stateBadge(view)),
        h("ul", { class: "about" }, about.filter(Boolean).map((item) => h("li", {}, item)))),
      h("div", { class: "tools" }, runActions(view))),
    notices(view),
    h("nav", { class: "tabs scroll", "aria-label": "Pages of this run" }, tabs),
  ];
}

function notices(view) {
  const { run, status } = view;
  const held = status.held.slice(0, HELD_LISTED).map((id) => [" ", candidateLink(run, id)]);
  const requested = status.pending.filter((kind) => !(view.stopping && ["pause", "stop"].includes(kind)));
  return [
    status.integrity === "shared" && notice("bad", "Shared judge.",
      "Candidates run where the judge does, so one could forge its score. Read the winner before you trust it."),
    status.sandbox === "none" && notice("bad", "No sandbox.", "Agents and candidates can reach the judge and this machine."),
    held.length > 0 && notice("warn", `${plural(status.held.length, "score")} held for review.`,
      "Past the task's bound, and left out until you approve or disqualify:", held, status.held.length > HELD_LISTED && " …"),
    stateNotice(view),
    outageNotice(status),
    requested.length > 0 && notice("info", "Requested:", `${requested.join(", ")}. The run will act on it as soon as it can.`),
  ];
}
