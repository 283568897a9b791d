// What an agent was sent, and what it did.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, card, empty, folded, scroller } from "./widgets.js";

export const verbatim = (label, text, more) => scroller(label, h("pre", {}, text), { class: "scroll text", ...more });

/** While `isRunning`, the last transcript is followed as it grows. */
export function invocationCards(invocations, isRunning = false) {
  return invocations.map(({ role, context, transcript }, index) => {
    const which = invocations.length > 1 ? ` ${index + 1} of ${invocations.length}` : "";
    const isLive = isRunning && index === invocations.length - 1;
    return card(`${role === "advisor" ? "Advisor" : "Worker"} invocation${which}`, isLive && badge("live", "info"),
      folded(`Context, exactly as sent (${count(context.length)} characters)`, verbatim(`Context${which}`, context)),
      folded("Transcript", transcript
        ? verbatim(`Transcript${which}`, withSpeakers(transcript), { "data-follow": isLive })
        : empty(isLive ? "The agent has said nothing yet. Its transcript will appear here." : "There is no transcript: the agent said nothing, or has yet to answer."), true));
  });
}

const withSpeakers = (transcript) =>
  transcript.split(/(?<=^|\n\n)(\[[a-z ]+\])(?=\n)/).map((part, n) => (n % 2 ? h("b", {}, part) : part));
