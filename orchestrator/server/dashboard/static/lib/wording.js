// The daemon words its messages for the command line. This puts them in the page's own words.

export const LIMITS = { tokens: "Tokens", usd: "Dollars", time: "Time", trials: "Trials", epochs: "Epochs", target: "Target score", patience: "Patience" };

// Each option, with the field that stands for it in a dialog and the noun for it in a sentence.
const OPTIONS = { "--name": ["name", "name"], "--at-epoch": ["epoch", "epoch"], "--estimated": ["estimated", "figure"] };
const LIMIT = /(?:--set )?\bbudget\.([a-z]+)/;
const REWORDINGS = [
  [/^(?:--[a-z-]+|(?:--set )?budget\.[a-z]+(?:=.*?)?): /, ""],
  [/(?<=another )--[a-z-]+/, (option) => OPTIONS[option]?.[1] ?? option],
  [new RegExp(LIMIT, "g"), (setting, key) => (key in LIMITS ? `the limit “${LIMITS[key]}”` : setting)],
  [/`sla (resume|reconcile|stop|pause)\b[^`]*`/g, (_, command) => capitalised(command)],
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
  const plain = REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), named.replace(/(?<!\w)'[^']*'(?!\w)/g, hide));
  const shown = (text) => text.replace(/\0(\d+)\0/g, (_, n) => shown(kept[n]));
  return sentence(shown(plain), names);
}

/** The name of the dialog's field that a refusal is about, if it says. */
export function fieldOf(message) {
  const plain = message.replace(/(?<!\w)'[^']*'(?!\w)/g, "");
  const [option, limit] = [plain.match(/--[a-z-]+/)?.[0], plain.match(LIMIT)?.[1]];
  return OPTIONS[option]?.[0] ?? (limit && `budget.${limit}`);
}
