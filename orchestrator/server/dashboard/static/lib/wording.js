// The daemon words its messages for the command line. This puts them in the page's own words.

export const LIMITS = { tokens: "Tokens", usd: "Dollars", time: "Time", trials: "Trials", epochs: "Epochs", target: "Target score", patience: "Patience" };

const LIMIT = /\bbudget\.([a-z]+)/;
const QUOTED = /(?<!\w)'[^']*'(?!\w)/g;
// The words by which a refusal names a dialog's field, besides the limits.
const FIELDS = { name: /\bname\b/, epoch: /\bat epoch\b/, estimated: /really used|^--estimated/ };
const REWORDINGS = [
  [/^--[a-z-]+: /, ""],
  [new RegExp(LIMIT, "g"), (setting, key) => (key in LIMITS ? `the limit “${LIMITS[key]}”` : setting)],
  [/`sla (resume|reconcile|stop|pause)\b[^`]*`/g, (_, command) => capitalised(command)],
  [/`sla (rescore|verify)\b[^`]*`/g, "$& in a terminal"], // the pages have no control for these
  [/; `sla status` lists the runs/, ""],
  [/with `sla show RUN --trial N`/, "under Trials"],
  [/; see v_events/, "; see Events"],
];

const capitalised = (text) => text.replace(/^./, (c) => c.toUpperCase());

/** Ends a text with a stop. It gets a capital only if it opens with a plain word that is none of the `names`. */
export function sentence(text, names = []) {
  const [opening] = text.split(" ");
  const isWord = /^[a-z]+[,:;]?$/.test(opening) && !names.some((name) => `${text} `.startsWith(`${name} `));
  return (isWord ? capitalised(text) : text).replace(/[^.?!]$/, "$&.");
}

/** A message of the daemon's as a sentence for the page. Quoted text and `names` stay as they are. */
export function reworded(message, names = []) {
  const kept = [];
  const hide = (text) => `\0${kept.push(text) - 1}\0`;
  const named = names.filter((name) => /--|budget\.|`/.test(name)).reduce((text, name) => text.replaceAll(name, hide), message);
  const plain = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), named.replace(QUOTED, hide));
  const shown = (text) => text.replace(/\0(\d+)\0/g, (_, n) => shown(kept[n]));
  return sentence(shown(plain), names);
}

/** The name of the dialog's field that a refusal is about, if it says. */
export function fieldOf(message) {
  const plain = message.replace(QUOTED, "");
  return plain.match(LIMIT)?.[0] ?? Object.keys(FIELDS).find((name) => FIELDS[name].test(plain));
}
