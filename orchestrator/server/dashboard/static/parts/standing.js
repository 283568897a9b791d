// Whether the spend is buying progress: in a sentence, and in a row of figures.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { reworded, sentence } from "../lib/wording.js";
import { candidateLink, meter, tile, withCode } from "./widgets.js";

const SLOW_SHARE = 0.05;

export function verdict({ status }, { bests, end }) {
  const [tone, headline, detail] = judged(status, bests.filter((best) => best.score != null), end);
  const ended = status.status === "finished" && status.stop_detail && reworded(`Finished: ${status.stop_detail}`);
  return h("p", { class: "verdict", "data-tone": tone }, h("strong", {}, headline), " ", [detail, ended].filter(Boolean).join(" "));
}

function judged(status, bests, end) {
  const [key, noun, amount] = end.tokens
    ? ["tokens", "spend", (n) => `${format.tokens(n)} tokens`]
    : ["seconds", "time", format.duration];
  if (!status.trials && bests.length < 2) return ["info", "No trial has ended yet."];
  if (!bests.length) return ["warn", "No valid candidate yet,", `after ${amount(end[key])}.`];
  const [first, last] = [bests[0], bests.at(-1)];
  if (last.candidate === 0) return ["warn", "The seed is unbeaten,", `after ${amount(end[key])}.`];
  const since = end[key] - last[key];
  const ago = `The best was found ${since > 0 ? `${amount(since)} ago` : "last of all"}.`;
  const earlier = bests.findLast((best) => best[key] <= 0.75 * end[key]);
  if (earlier === last) {
    return ["warn", "No recent gain.", `The last ${format.percent(since / end[key])} of the ${noun} bought nothing. ${ago}`];
  }
  const total = format.gain(status, last.score, first.score);
  const before = (earlier ?? first).score;
  const recent = format.gain(status, last.score, before);
  if (total <= 0 || recent <= 0) return ["info", "A new best came late.", ago];
  // Beside the first step from a dreadful seed, every later one is a small share.
  const [ofGain, ofScore] = [recent / total, before ? recent / Math.abs(before) : 0];
  const bought = ofGain < SLOW_SHARE && ofScore > ofGain ? `a score that is ${format.percent(ofScore)} better` : `${format.percent(ofGain)} of the gain`;
  const detail = `The last quarter of the ${noun} bought ${bought}. ${ago}`;
  if (Math.max(ofGain, ofScore) < SLOW_SHARE) return ["info", "Gains have slowed.", detail];
  return ["good", status.status === "finished" ? "Gaining to the end." : "Still gaining.", detail];
}

function verified({ verification, verification_note: note }) {
  const detail = withCode(sentence(note.replace(/^not verified: /, "")));
  if (verification?.change == null) return tile("Change", h("span", { class: "caution" }, "not verified"), h("div", {}, detail));
  const lines = [[format.intervalLabel(verification), verification], ["Wall time: ", verification.wall]].filter(([, each]) => each).map(([label, each]) =>
    h("div", {}, label, h("span", { class: "unbroken" }, each.failure ? "no figure" : format.interval(each))));
  return tile("Verified change", format.change(verification), lines);
}

export function tiles({ run, status }, { bests }) {
  const { budget } = status;
  const line = (...content) => content[0] ? h("div", {}, content) : null;
  const spent = (name, used, limit, words, ...more) =>
    tile(name, [words(used), limit != null && h("small", {}, ` of ${words(limit)}`)], limit > 0 && meter(used / limit), more);
  const spread = status.best_spread == null ? "" : ` ± ${status.best_spread.toPrecision(2)}`;
  const seed = bests.find((best) => best.candidate === 0);
  const needsVerifying = status.best_candidate > 0 && status.verification_note != null;
  return h("div", { class: "tiles" },
    tile(["Best ", status.best_candidate != null && candidateLink(run, status.best_candidate)], format.score(status.best_score),
      line(needsVerifying ? "as the search scored it" : format.comparedWith(status, status.best_score, status.seed_score, "the seed")),
      line(status.best_repeats && `from ${status.best_repeats} repeats${spread}`)),
    needsVerifying && verified(status),
    status.holdout_score != null && tile("Holdout", format.score(status.holdout_score),
      line(format.comparedWith(status, status.holdout_score, seed?.holdout_score, "the seed"))),
    spent("Tokens", status.tokens, budget.tokens, format.tokens,
      line(status.estimated_tokens && h("span", { class: "caution" }, `${format.tokens(status.estimated_tokens)} estimated`))),
    status.usd == null ? tile("Cost", "unknown", "a model has no price") : spent("Cost", status.usd, budget.usd, format.dollars,
      line(status.trials && status.usd && `${format.dollars(status.usd / status.trials)} a trial`)),
    spent("Active time", status.active_seconds, budget.time, format.duration),
    spent("Trials", status.trials, budget.trials, format.count, line(`in ${format.plural(status.epochs, "epoch")}`)));
}
