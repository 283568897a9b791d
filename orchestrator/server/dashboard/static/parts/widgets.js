// Small pieces that many pages use.

import { address, changed } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { candidateName } from "../lib/format.js";
import { directionVariable } from "../lib/theme.js";
import { reworded } from "../lib/wording.js";

export const card = (title, tools, ...body) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title), tools && h("div", { class: "tools" }, tools)), body);

export const columns = (...cards) => h("div", { class: "columns" }, cards);
export const empty = (text) => h("p", { class: "empty" }, withCode(text));
export const note = (text) => text ? h("p", { class: "note" }, withCode(text)) : null;
export const notice = (tone, title, ...text) => h("p", { class: "notice", "data-tone": tone }, h("strong", {}, title), " ", text);
export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);
export const link = (text, page, values) => h("a", { href: address(page, values) }, text);
export const prose = (text) => (text ? h("div", { class: "prose" }, text) : null);
export const swatch = (variable) => h("span", { class: "swatch", style: { background: `var(--${variable})` } });

export const withCode = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", {}, part) : part));

export const failure = (error) =>
  h("div", { class: "card empty", role: "alert" }, h("h2", {}, "This page cannot be shown"),
    h("p", {}, withCode(reworded(error.message))), link("See all runs", ""));

export const candidateLink = (run, id) => (id == null ? "–" : link(candidateName(id), "candidate", { run, id }));

export const directionTag = (direction) =>
  direction == null ? "–" : h("span", { class: "direction" }, swatch(directionVariable(direction)), direction);

/** A trial with no standing is running only if its run is. */
export const standingOf = (view, { standing }) => standing ?? (view.status.status === "running" ? "running" : "open");

export const scroller = (label, content, more = {}) =>
  h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label, ...more }, content);

/** Each column is `[title, row => cell, class]`. */
export function table(label, fields, rows) {
  const head = h("tr", {}, fields.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title)));
  const body = rows.map((row) => h("tr", {}, fields.map(([, cell, kind]) => h("td", { class: kind }, cell(row)))));
  return scroller(label, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/** Pairs of a name and a value; those without a value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h("dl", { class: "facts" }, given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

export function meter(share) {
  const width = `${Math.min(100, 100 * share)}%`;
  return h("div", { class: "meter", "aria-hidden": "true" }, h("span", { style: { width } }));
}

export const tile = (name, value, ...below) =>
  h("div", { class: "tile" }, h("div", { class: "name" }, name), h("div", { class: "value" }, value), h("div", { class: "below" }, below));

/** One bar, split among `[amount, colour variable]` parts. */
export function stack(parts) {
  const pieces = parts.filter(([amount]) => amount > 0).map(([amount, variable]) =>
    h("span", { style: { flexGrow: amount, background: `var(--${variable})` } }));
  return h("div", { class: "stack", "aria-hidden": "true" }, pieces);
}

/** Links that set one value of the address. Each option is `[value, text]`. */
export function choice(view, key, options, chosen) {
  return h("nav", { class: "choice", "aria-label": key }, options.map(([value, text]) =>
    h("a", { href: changed(view, { [key]: value, until: null }), "aria-current": value === chosen && "true" }, text)));
}

/** `earlier` is the `until` of the page before this one, if there is one. */
export function pager(view, earlier) {
  const to = (text, until) => h("a", { class: "button", href: changed(view, { until }) }, text);
  return [earlier != null && to("← Earlier", earlier), view.query.has("until") && to("Latest", null)];
}

export const folded = (title, content, open = false) => h("details", { open }, h("summary", {}, title), content);
