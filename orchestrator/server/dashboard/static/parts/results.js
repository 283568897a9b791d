// A score, a change and a duel, each looking like what it is.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { badge } from "./widgets.js";

/** Whether a score with this standing is left out of the search. */
export const isUntrusted = (standing) => standing === "disqualified" || standing === "held";

export function scoreText(score, standing) {
  const text = format.score(score);
  if (score == null || !isUntrusted(standing)) return text;
  return standing === "held" ? h("span", { class: "caution", title: "Held for review" }, `(${text})`) : h("s", { class: "dim", title: "Disqualified" }, text);
}

export const duelBadge = (duel) => duel && h("span", { title: duel.sentence }, badge(duel.verdict));

/** A change as a share, with its interval or else its amount. It has colour only if it is a sure gain. */
export function changeText(status, { difference, change, low, high, against }, isGain) {
  const amount = difference != null && format.signed(difference);
  const [main, beside] = change == null ? [amount] : [format.change({ change, low, high }), low == null ? amount : format.interval({ low, high })];
  isGain ??= (low == null ? [difference] : [low, high]).every((each) => format.gain(status, each, 0) > 0);
  return [
    h("span", { class: isGain ? "gained" : null }, main),
    beside && h("span", { class: "dim" }, ` (${beside})`, against && ` against ${against}`),
  ];
}

/** A trial's change from its parent. A duel comes first, since noisy scores from different times cannot be compared. */
export function trialChange(status, { score, parent_score: parent, duel, standing }) {
  if (score == null || isUntrusted(standing)) return null;
  if (duel?.change != null) return changeText(status, duel, duel.verdict === "won" && format.gain(status, duel.change, 0) > 0);
  if (parent == null) return null;
  return changeText(status, { difference: score - parent, change: parent ? (score - parent) / Math.abs(parent) : null });
}
