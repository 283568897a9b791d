// Shows the page that the address names, and keeps it fresh.

import { here } from "./lib/address.js";
import { feed } from "./lib/api.js";
import { forgetCharts } from "./lib/charts.js";
import { h, isBusyWith, replace } from "./lib/dom.js";
import { duration } from "./lib/format.js";
import { setUpTheme } from "./lib/theme.js";
import { reworded } from "./lib/wording.js";
import { candidatePage } from "./pages/candidate.js";
import { comparePage } from "./pages/compare.js";
import { epochPage } from "./pages/epoch.js";
import { eventsPage } from "./pages/events.js";
import { lanesPage } from "./pages/lanes.js";
import { lineagePage } from "./pages/lineage.js";
import { overviewPage } from "./pages/overview.js";
import { runbookPage, runbooksPage } from "./pages/runbooks.js";
import { runsPage } from "./pages/runs.js";
import { spendPage } from "./pages/spend.js";
import { trialPage } from "./pages/trial.js";
import { trialsPage } from "./pages/trials.js";
import { runHeading } from "./parts/heading.js";
import { failure } from "./parts/widgets.js";

// A page is `async (view) => nodes`. That of a run is made again whenever the run has changed.
const PAGES = { "": runsPage, compare: comparePage, runbooks: runbooksPage, runbook: runbookPage };
const RUN_PAGES = {
  overview: overviewPage,
  lanes: lanesPage,
  lineage: lineagePage,
  trials: trialsPage,
  spend: spendPage,
  runbooks: runbooksPage,
  events: eventsPage,
  candidate: candidatePage,
  trial: trialPage,
  epoch: epochPage,
};
const POLL_MS = 2000;
const LEAST_REST_MS = 500;
const FRESH_MS = 5000; // older figures say how old they are

const [heading, content, connection, age] = ["heading", "content", "connection", "age"].map((id) =>
  document.getElementById(id),
);
let current;

async function refreshHeading(view) {
  const found = await feed("heading", { run: view.run });
  const stamp = JSON.stringify(found);
  if (view !== current || stamp === view.stamp) return;
  Object.assign(view, found, { stamp });
  replace(heading, runHeading(view));
}

async function refreshContent(view) {
  const pages = view.run ? RUN_PAGES : PAGES;
  if (!Object.hasOwn(pages, view.page)) throw new Error("There is no such page.");
  Object.assign(view, { charts: [], resting: null });
  const nodes = await pages[view.page](view);
  if (view !== current) return;
  replace(content, nodes);
  await Promise.all(view.charts.map((draw) => draw()));
  view.shown = { stamp: view.stamp, resting: view.resting };
}

const isStale = ({ run, shown, stamp }) => !run || !shown || shown.resting || stamp !== shown.stamp;

async function refresh(view) {
  if (view.isRefreshing) return;
  clearTimeout(view.timer);
  const started = performance.now();
  view.isRefreshing = true;
  try {
    if (!document.hidden || !view.shown) {
      if (view.run) await refreshHeading(view);
      const isHeldUp = view.shown && isStale(view) && isBusyWith(content);
      if (view === current && isStale(view) && !isHeldUp) await refreshContent(view);
      if (!isHeldUp) view.readAt = started;
    }
    if (view === current) connection.textContent = "";
  } catch (error) {
    if (view !== current) return;
    if (view.shown) connection.textContent = `Not up to date. ${reworded(error.message)}`;
    else {
      replace(content, failure(error));
      view.readAt = undefined;
    }
    if (view.run && !view.status) heading.replaceChildren();
  }
  view.isRefreshing = false;
  if (view !== current) return;
  content.removeAttribute("aria-busy");
  showAge();
  const took = performance.now() - started;
  view.timer = setTimeout(() => refresh(view), Math.max(POLL_MS - took, LEAST_REST_MS));
}

function showAge() {
  const { readAt, shown } = current;
  const since = (time) => performance.now() - time;
  const words = (time) => duration(since(time) / 1000);
  if (since(readAt) > FRESH_MS) age.textContent = `These figures are ${words(readAt)} old`;
  else if (since(shown?.resting?.readAt) > FRESH_MS) age.textContent = `The ${shown.resting.name} is ${words(shown.resting.readAt)} old`;
  else age.textContent = "";
}

async function open() {
  const previous = current;
  const view = here();
  view.readAt = previous?.readAt; // what is on the screen is still the last page's
  const isElsewhere = ["run", "page", "id"].some((key) => view[key] !== previous?.[key]);
  current = view;
  clearTimeout(previous?.timer);
  forgetCharts();
  document.title = [view.run, view.page || "runs", "sla"].filter(Boolean).join(" · ");
  content.setAttribute("aria-busy", "true");
  if (view.run !== previous?.run) {
    heading.replaceChildren();
    content.replaceChildren(h("p", { class: "empty" }, "Loading…"));
  }
  await refresh(view);
  if (view === current && previous && isElsewhere) {
    scrollTo(0, 0);
    if (!heading.contains(document.activeElement)) content.focus({ preventScroll: true });
  }
}

setUpTheme(document.getElementById("theme"), open);
document.getElementById("skip").addEventListener("click", () => content.focus());
addEventListener("hashchange", open);
addEventListener("sla-changed", open);
document.addEventListener("visibilitychange", () => document.hidden || refresh(current));
open();
setInterval(showAge, 500);
