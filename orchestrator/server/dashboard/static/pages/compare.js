// Runs side by side at equal spend. Those with different judges stand apart.

import { changed, go } from "../lib/address.js";
import { api, feed } from "../lib/api.js";
import { cached } from "../lib/cache.js";
import { chart } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { seriesVariable } from "../lib/theme.js";
import { sentence } from "../lib/wording.js";
import { bestPoints, scoreAxis, spendAxis, steps } from "../parts/curves.js";
import { changeText } from "../parts/results.js";
import { badge, card, empty, link, note, swatch, table } from "../parts/widgets.js";

export async function comparePage(view) {
  const names = [...new Set(view.query.getAll("runs"))];
  const title = h("h1", {}, "Comparison");
  if (!names.length) return [title, card("No runs chosen", link("Runs", ""), empty("Tick some runs in the list to compare them."))];
  const headings = await Promise.all(names.map((run) => feed("heading", { run })));
  const statuses = new Map(headings.map(({ status }) => [status.run, status]));
  const isLong = ({ charts }) => charts.some(({ curves }) => curves.some((curve) => curve.best_stride > 1));
  const { tables, charts, problem } = await cached(view, "comparison", headings.map(({ step }) => step), () => read(view, names), isLong);
  return [
    title,
    note(tables.length > 1 && "These runs have different judges, so their scores stand apart."),
    tables.map((each, index) => [curvesCard(view, each, charts[index], index), tableCard(view, each, statuses, problem, index)]),
  ];
}

/** Points that cannot be read give way to the default ones, and `problem` says why. */
async function read(view, run) {
  let problem;
  const { tables } = await api("compare", { run, at: pointsIn(view.query.getAll("at").join(" ")) }).catch((error) => {
    if (!error.message.startsWith("--at ")) throw error;
    problem = error.message.replace(/^--at (.*): /s, "“$1”: ").replaceAll("`", "");
    return api("compare", { run });
  });
  const charts = await Promise.all(tables.map((each) =>
    feed("curves", { run: each.runs.map((figures) => figures.run), minimize: each.direction === "minimize" })));
  return { tables, charts, problem };
}

/** Spaces and commas part the points, but not a comma within 12,500 or a space before a unit. */
const pointsIn = (typed) => typed.replace(/(?<=\d)\s+(?=%|(?:[kmbg]|thousand|million|billion)\b)/gi, "").split(/[\s;]|(?<!\d),|,(?!\d)/).filter(Boolean);

const variableOf = (compared, figures) => seriesVariable(compared.groups.findIndex(({ group }) => group === figures.group));

function curvesCard(view, compared, { curves, axis }, index) {
  const x = spendAxis(view, curves.map((curve) => curve.end), compared.runs.every((each) => each.usd != null));
  const y = scoreAxis(view, compared, axis, compared.runs.flatMap(({ run }, n) => bestPoints(run, curves[n].bests, x)));
  const traces = compared.runs.flatMap((each, n) =>
    curves[n].bests.length ? [steps(each.run, curves[n], x, { name: each.run, variable: variableOf(compared, each) })] : []);
  return card(compared.task, [x.choice, y.choice],
    chart(view, `The best ${compared.metric} of each run (${index + 1})`, [...traces, y.beyond].filter(Boolean), { xaxis: x.layout, ...y.layout }),
    note(y.note),
    note(curves.some((curve) => curve.best_stride > 1) && "The curves of long runs are thinned. The table is exact."));
}

function tableCard(view, compared, statuses, problem, index) {
  const reading = ({ value, missing }) => (value == null ? h("span", { class: "dim" }, missing) : format.score(value));
  const atPoints = (show) => compared.points.filter((point) => point.is_shown).map(({ label, tokens }) =>
    [`At ${format.count(tokens)} tokens${/[%+]/.test(label) ? ` (${label})` : ""}`, (row) => show(row.at[label]), "number"]);
  const spent = (label) => `${format.count(compared.points.find((point) => point.label === label).tokens)} tokens`;
  const name = (each) => [
    swatch(variableOf(compared, each)),
    link(each.run, "overview", { run: each.run }),
    statuses.get(each.run).integrity === "shared" && [" ", badge("shared judge", "bad")],
  ];
  const verified = ({ run, verification }) => (verification?.change != null ? changeText(compared, verification)
    : statuses.get(run).verification_note && statuses.get(run).best_candidate ? h("span", { class: "caution" }, "not verified") : "–");
  const someHave = (key) => compared.runs.some(({ run }) => statuses.get(run)[key] != null);
  return card("At equal spend", pointsForm(view, problem),
    table(`Runs (${index + 1})`, [
      ["Run", name],
      ...atPoints(reading),
      ["Best", (each) => h("b", {}, reading(each.best)), "number"],
      someHave("verification_note") && ["Verified change", verified, "number"],
      someHave("holdout_score") && ["Holdout", (each) => format.score(statuses.get(each.run).holdout_score), "number"],
      ["Tokens", (each) => format.tokens(each.tokens), "number"],
      ["Cost", (each) => format.dollars(each.usd), "number"],
      ["Advisor's share", (each) => format.percent(each.advisor_share), "number"],
    ].filter(Boolean), compared.runs),
    compared.groups.length < compared.runs.length && table(`Variants (${index + 1})`, [
      ["Variant: mean ± standard deviation", (each) => `${each.group} (${format.plural(each.runs.length, "run")})`],
      ...atPoints(summary),
      ["Best", (each) => summary(each.best), "number"],
    ], compared.groups),
    compared.reversals.map(({ leader, overtaker, early, late }) =>
      h("p", { class: "notice", "data-tone": "warn" }, `${leader} leads ${overtaker} at ${spent(early)}, but trails it at ${spent(late)}.`)),
    compared.notes.map((text) => note(sentence(text))));
}

function summary({ mean, spread, missing }) {
  if (mean == null) return h("span", { class: "dim" }, Object.entries(missing).map(([why, runs]) => `${runs} ${why}`).join(", "));
  return format.score(mean) + (spread == null ? "" : ` ± ${spread.toPrecision(2)}`);
}

function pointsForm(view, problem) {
  const typed = view.query.getAll("at").join(" ");
  const input = h("input", { type: "text", "aria-label": "Points to compare at", "aria-invalid": problem && "true", placeholder: "25% 50% 5M", value: typed });
  const onsubmit = (event) => {
    event.preventDefault();
    input.blur(); // a page waits while a field has the focus
    go(changed(view, { at: input.value.trim() || null }));
  };
  return h("form", { class: "tools", onsubmit },
    problem && h("span", { class: "problem", role: "alert" }, sentence(problem)), input, h("button", {}, "Compare at"));
}
