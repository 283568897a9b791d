// What a person can do to a run or a candidate. Each is one route of the daemon's API.

import { address, go } from "../lib/address.js";
import { post } from "../lib/api.js";
import { candidateName, count, limit } from "../lib/format.js";
import { LIMITS } from "../lib/wording.js";
import { action, field } from "./dialog.js";
import { stateOf } from "./state.js";
import { note } from "./widgets.js";

const budgetFields = ({ budget }) =>
  Object.keys(LIMITS).filter((key) => key in budget).map((key) =>
    field(key === "patience" ? "Patience, in epochs" : LIMITS[key], `budget.${key}`, { placeholder: `now ${limit(key, budget[key])}` }));

const overridesIn = (values) =>
  Object.entries(values)
    .filter(([key, value]) => key.startsWith("budget.") && value.trim())
    .map(([key, value]) => `${key}=${value.trim()}`);

export function runActions(view) {
  const { run, status } = view;
  const state = stateOf(view);
  const canPause = ["running", "waiting", "starting"].includes(state) || status.retry_at;
  return [
    canPause ? pause(run) : state !== "stopping" && resume(run, status),
    !["finished", "stopping"].includes(state) && stop(run),
    status.stop_reason === "estimated" && reconcile(run, status),
    steer(run),
    fork(view),
  ];
}

const stop = (run) => action("Stop", {
  title: "End the run",
  explanation: "Workers are cut short, and what they have saved is still scored. A larger budget can extend the run later.",
  danger: true,
  act: () => post("stop", { run }),
});

const pause = (run) => action("Pause", {
  title: "Pause the run",
  explanation: "Running trials finish and are scored first, so nothing is lost.",
  act: () => post("pause", { run }),
});

const resume = (run, status) => action("Resume", {
  title: "Resume the run",
  explanation: status.status === "finished"
    ? "It has finished, and goes on only if you raise the limit that ended it."
    : "It goes on from where it stopped. A limit that you leave empty stays as it is.",
  fields: () => budgetFields(status),
  async act(values) {
    const answer = await post("resume", { run, overrides: overridesIn(values) });
    if (answer.result.startsWith("not queued")) throw new Error(answer.result); // the form stays, for the limit that binds
    return answer;
  },
});

const reconcile = (run, status) => action("Reconcile", {
  title: "Correct the estimated charges",
  explanation: `${count(status.estimated_tokens)} tokens are upper bounds, for calls whose usage was never reported. The provider's own figure for those calls replaces them. This cannot be undone.`,
  fields: () => field("Tokens really used", "estimated", { required: true }),
  act: ({ estimated }) => post("reconcile", { run, estimated }),
});

const steer = (run) => action("Steer", {
  title: "Steer the search",
  explanation: "Your guidance stands in every later plan until you withdraw it.",
  fields: () => field("Guidance", "text", { required: true, rows: 4 }, "textarea"),
  act: ({ text }) => post("steer", { run, text }),
});

const fork = ({ run, status, has_disqualifications }) => action("Fork", {
  title: "Fork the run",
  names: [run],
  explanation: "Makes a new, paused run from this one's state. Its budget counts what it inherits.",
  fields: () => [
    field("Name of the new run", "name", { required: true, value: `${run}-fork` }),
    field("At epoch", "epoch", { type: "number", min: 0, max: status.epochs, placeholder: "as it is now" }),
    has_disqualifications && [
      field("Carry over later disqualifications", "carry", { type: "checkbox" }),
      note("Otherwise, a fork from before a disqualification counts that candidate again."),
    ],
    budgetFields(status),
  ],
  async act(values) {
    const at_epoch = values.epoch ? Number(values.epoch) : null;
    const answer = await post("fork", { run, name: values.name, at_epoch, carry_disqualifications: "carry" in values, overrides: overridesIn(values) });
    go(address("overview", { run: values.name }));
    return answer;
  },
});

export const withdraw = (run, number) => action("Withdraw", {
  title: "Withdraw this guidance",
  explanation: "Later plans are made without it.",
  act: () => post("withdraw", { run, number }),
});

export const disqualify = (run, candidate) => action("Disqualify", {
  title: `Disqualify ${candidateName(candidate)}`,
  explanation: "It leaves the search, with its copies and all its descendants. This cannot be undone.",
  fields: () => field("Reason", "reason"),
  danger: true,
  act: ({ reason }) => post("disqualify", { run, candidate, reason }),
});

export const approve = (run, candidate) => action("Approve", {
  title: `Approve ${candidateName(candidate)}`,
  explanation: "Its score is past the task's bound. Once approved it counts like any other.",
  act: () => post("approve", { run, candidate }),
});
