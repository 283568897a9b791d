// Every trial, the latest first.

import { feed } from "../lib/api.js";
import { cached } from "../lib/cache.js";
import { trialTable } from "../parts/tables.js";
import { card, choice, empty, pager } from "../parts/widgets.js";

const LONG_RUN = 2000; // trials, past which counting them is slow

export async function trialsPage(view) {
  const { run, query } = view;
  const outcome = query.get("outcome");
  const [{ trials, earlier }, standings] = await Promise.all([
    feed("trials", { run, size: 50, until: query.get("until"), standing: outcome }),
    cached(view, "list of outcomes", view.step, () => feed("standings", { run }), () => view.status.trials > LONG_RUN),
  ]);
  const filter = choice(view, "outcome", [[null, "all"], ...Object.keys(standings).map((each) => [each, each])], outcome);
  return card("Trials", [filter, pager(view, earlier)], trials.length ? trialTable(view, trials) : empty("There are no trials here yet."));
}
