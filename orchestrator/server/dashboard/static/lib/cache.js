// Keeps a page's costly answers from one refresh to the next.

// What is slow to read for a long run rests this many times as long, which leaves the machine to the run.
const REST_RATIO = 30;

/**
 * Returns what `read` gave last, unless `version` has changed.
 * An answer for which `isLong` holds may rest although it has, and `view.resting` then gives its time.
 */
export async function cached(view, name, version, read, isLong = () => false) {
  view.cache ??= new Map();
  const [entry, stamp, now] = [view.cache.get(name), JSON.stringify(version), performance.now()];
  if (entry?.stamp === stamp) {
    entry.readAt = now;
    return entry.value;
  }
  if (entry && now < entry.due) {
    view.resting = { name, readAt: entry.readAt };
    return entry.value;
  }
  const value = await read();
  const rest = isLong(value) ? REST_RATIO * (performance.now() - now) : 0;
  view.cache.set(name, { value, stamp, readAt: now, due: now + rest });
  return value;
}
