// Every trial, the latest first.

import { feed } from "../lib/api.js";
import { trialTable } from "../parts/tables.js";
import { card, choice, empty, pager } from "../parts/widgets.js";

export async function trialsPage(view) {
  const { run, query } = view;
  const outcome = query.get("outcome");
  const [{ trials, earlier }, standings] = await Promise.all([
    feed("trials", { run, size: 50, until: query.get("until"), standing: outcome }),
    feed("standings", { run }),
  ]);
  const filter = choice(view, "outcome", [[null, "all"], ...Object.keys(standings).map((each) => [each, each])], outcome);
  return card("Trials", [filter, pager(view, earlier)], trials.length ? trialTable(view, trials) : empty("There are no trials here yet."));
}
