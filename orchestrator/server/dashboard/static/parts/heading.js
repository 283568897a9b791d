// Above every page of a run: its name and state, what must not be missed, and the tabs.

import { address } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { isoMoment, plural, sentence, tokens } from "../lib/format.js";
import { runActions } from "./actions.js";
import { badge, candidateLink, link, withCode } from "./widgets.js";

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

export function stateBadge(status, waiting) {
  const isQueued = waiting && status.status !== "running" && !status.retry_at;
  return badge(isQueued ? "waiting" : status.status);
}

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
        h("h1", {}, run, " ", stateBadge(status, view.waiting)),
        h("ul", { class: "about" }, about.filter(Boolean).map((item) => h("li", {}, item)))),
      h("div", { class: "tools" }, runActions(view))),
    notices(view),
    h("nav", { class: "tabs scroll", "aria-label": "Pages of this run" }, tabs),
  ];
}

function notices({ run, status, waiting }) {
  const notice = (tone, title, ...text) =>
    h("p", { class: "notice", "data-tone": tone }, h("strong", {}, title), " ", text);
  const held = status.held.slice(0, HELD_LISTED).map((id) => [" ", candidateLink(run, id)]);
  const stopped = status.stop_detail && (!waiting || status.retry_at) && status.status !== "running";
  return [
    status.integrity === "shared" && notice("bad", "Shared judge.",
      "Candidates run where the judge does, so one could forge its score. Read the winner before you trust it."),
    status.sandbox === "none" && notice("bad", "No sandbox.", "Agents and candidates can reach the judge and this machine."),
    held.length > 0 && notice("warn", `${plural(status.held.length, "score")} held for review.`,
      "Past the task's bound:", held, status.held.length > HELD_LISTED && " …"),
    stopped && status.status === "paused" && notice("warn", "Paused.", withCode(sentence(status.stop_detail)),
      status.retry_at && ` The daemon will try it again by itself, from ${isoMoment(status.retry_at)}.`),
    status.outage_since && notice("warn", `Waiting for the provider since ${isoMoment(status.outage_since)}.`,
      sentence(status.outage_cause)),
    status.pending.length > 0 && notice("info", "Requested:", `${status.pending.join(", ")}. The run will act on it as soon as it can.`),
  ];
}
