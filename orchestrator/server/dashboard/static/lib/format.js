// Numbers and times in words. A missing value is a dash, never a zero.

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const number = (options) => orDash(new Intl.NumberFormat("en-US", options).format);

export const count = number();
const compact = number({ notation: "compact", maximumSignificantDigits: 3 });
export const tokens = (amount) => compact(amount).replace("K", "k");
// Enough that a share just short of the whole is not 100%.
const digitsOf = (share) => (share > 0.999 && share < 1 ? Math.min(9, 1 + Math.floor(-Math.log10(1 - share))) : 3);
export const percent = orDash((share) => number({ style: "percent", maximumSignificantDigits: digitsOf(share) })(share));

const plainScore = number({ maximumSignificantDigits: 7, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
export const score = orDash((value) => {
  const size = Math.abs(value);
  return size && (size < 1e-4 || size >= 1e12) ? value.toExponential(5) : plainScore(value);
});

export const signed = (amount) => `${amount > 0 ? "+" : ""}${score(Number(amount.toPrecision(3)))}`;

const cents = number({ style: "currency", currency: "USD" });
export const dollars = orDash((usd) => (usd > 0 && usd < 0.1 ? `$${usd.toFixed(4)}` : cents(usd)));

export const duration = orDash((seconds) => {
  const whole = Math.round(seconds);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${whole % 60}s` : `${whole}s`;
});

/** A limit of the budget, by its key. */
export const limit = (key, amount) => ({ time: duration, usd: dollars, target: score }[key] ?? count)(amount);

const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const moment = orDash((seconds) => clock.format(seconds * 1000));
export const isoMoment = (text) => clock.format(new Date(text));

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const candidateName = (id) => (id === 0 ? "seed" : `#${id}`);
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

/** How much better `value` is than `over`; negative if it is worse. */
export const gain = (status, value, over) => (status.direction === "minimize" ? over - value : value - over);

export function comparedWith(status, value, over, name) {
  if (value == null || over == null) return null;
  const gained = gain(status, value, over);
  if (!gained) return `level with ${name}`;
  const amount = over ? percent(Math.abs(gained / over)) : score(Math.abs(gained));
  return `${amount} ${gained > 0 ? "better" : "worse"} than ${name}`;
}

/** Whether an interval's ends differ in the decimals that are shown. */
const hasSpread = ({ low, high }) => high - low >= 1e-6;

/** A change as a share. With an interval, it has the decimals that tell the interval's ends apart. */
export function change({ change: share, low, high }) {
  const scale = hasSpread({ low, high }) ? high - low : Math.abs(share);
  const decimals = scale < 0.005 && scale > 0 ? Math.min(4, 1 - Math.floor(Math.log10(100 * scale))) : 1;
  const digits = low == null ? { maximumSignificantDigits: digitsOf(-share) } : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return number({ style: "percent", signDisplay: "exceptZero", ...digits })(share);
}

export const interval = ({ low, high }) =>
  (hasSpread({ low, high }) ? [low, high].map((end) => change({ change: end, low, high })).join(" to ") : "no spread");

/** The words that go before a verification's interval, if it has one. */
export const intervalLabel = (found) => (hasSpread(found) ? "95% interval: " : "");

/** The verified change if there is one, and else the search's own, marked if it may be flattered. */
export function changeFromSeed(status) {
  const { verification: found } = status;
  if (found?.change != null) return `${change(found)} verified (${interval(found)})`;
  const own = comparedWith(status, status.best_score, status.seed_score, "the seed");
  return own && status.verification_note && status.best_candidate ? `${own}, not verified` : own;
}

const MAKERS = { merge: "a merge", tuning: "the tuner", person: "a person" };
export const maker = ({ origin, worker }) => (origin === "worker" ? `Worker ${worker}` : MAKERS[origin]);
