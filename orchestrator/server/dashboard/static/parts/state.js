// What a run is doing or waiting for, why, and what a person can do about it.

import { isoMoment, limit, plural } from "../lib/format.js";
import { LIMITS, reworded, sentence } from "../lib/wording.js";
import { badge, link, notice, withCode } from "./widgets.js";

// By the reason for the pause. Those that are missing say it themselves.
const ADVICE = {
  user: "Resume goes on from where it stopped.",
  signal: "Resume goes on from where it stopped.",
  crash: "Finished work is safe. Resume goes on from each trial's last checkpoint.",
  forked: "Resume starts it.",
  extended: "Resume goes on with the new budget.",
  reconciled: "Resume goes on with what is left of the budget.",
  revised: "Resume searches on from the present best.",
  provider: "Check the provider, the key and the model's name, then Resume.",
  errors: "Trials gives each fault. Fix the cause, then Resume.",
  plans: "The latest epoch has the Advisor's replies. Fix the cause, then Resume.",
  storage: "Make room on the disk, or restore the database, then Resume.",
  stalled: "Resume lets them try again.",
  fault: "Fix the cause, then Resume.",
};

/** The run's status or, while that is about to change, one of pausing, stopping, waiting and starting. */
export function stateOf({ status, queue, stopping, is_owned }) {
  if (status.status === "running") return stopping?.state ?? "running";
  if (status.retry_at) return status.status;
  if (queue && !queue.is_claimed) return "waiting";
  return status.status === "queued" && (queue || is_owned) ? "starting" : status.status;
}

export const stateBadge = (heading) => badge(stateOf(heading));

export function stateNotice(view) {
  const { run, status, stopping } = view;
  const open = status.outcomes.running;
  const trials = open && link(plural(open, "running trial"), "trials", { run });
  switch (stateOf(view)) {
    case "pausing":
      return notice("warn", "Pausing.", stopping.cause && [withCode(reworded(stopping.cause)), " "], "Nothing new starts. ",
        trials ? ["It waits for ", trials, " to finish and be scored, so nothing is lost. "] : "It pauses once the work in hand is stored. ",
        view.queue && !stopping.cause && !status.pending.includes("pause") && "It will then start again. ",
        "Stop ends the run without waiting for the Workers.");
    case "stopping":
      return notice("warn", "Stopping.", "What the Workers have saved is being scored, and then the run ends.");
    case "waiting":
      return notice("info", "Waiting.", whyWaiting(view.queue), limits(status));
    case "starting":
      return notice("info", "Starting.", "It is preparing its sandbox and the task's environment.", limits(status));
    case "queued":
      return notice("info", "Not started.", "It is in no daemon's queue. Resume puts it there.");
    case "paused":
      return notice("warn", "Paused.", withCode(reworded(status.stop_detail ?? "", [run, view.parent_run].filter(Boolean))), " ",
        status.retry_at ? `The daemon will try it again by itself, from ${isoMoment(status.retry_at)}.` : ADVICE[status.stop_reason]);
    default:
      return null;
  }
}

export const outageNotice = ({ outage_since, outage_cause }) =>
  outage_since && notice("warn", `Waiting for the provider since ${isoMoment(outage_since)}.`, sentence(outage_cause),
    " The trials' clocks are stopped, and they go on by themselves when it answers.");

function whyWaiting({ running, ahead, failures }) {
  const listed = (runs) => runs.map((run, n) => [n > 0 && ", ", link(run, "overview", { run })]);
  if (failures) return `Its process failed ${plural(failures, "time")} in a row, and will be started again. The daemon's log has the cause.`;
  if (!running.length && !ahead.length) return withCode("It starts as soon as a daemon takes it. If none does, see that `sla serve` has room for a run, and the GPUs that it needs.");
  return [
    "The daemon has no room for it yet. ",
    running.length > 0 && ["Running: ", listed(running), ". "],
    ahead.length > 0 && ["Ahead of it: ", listed(ahead), ". "],
    "It starts by itself in its turn; pause one of those to start it sooner.",
  ];
}

function limits({ budget }) {
  const each = Object.keys(LIMITS).filter((key) => key in budget).map((key) => `${LIMITS[key]} ${limit(key, budget[key])}`);
  return each.length > 0 && ` Its limits: ${each.join("; ")}.`;
}
