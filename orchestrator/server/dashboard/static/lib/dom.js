// Building elements. A string child always becomes a text node, so no text is ever read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

const present = (nodes) => [nodes].flat(Infinity).filter((node) => node != null && node !== false);

export const h = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const CONTROLS = "a, button, input, select, summary, [tabindex]";
const labelOf = (control) => control.getAttribute("aria-label") ?? control.textContent;

const madeAs = new WeakMap();
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 24;

/**
 * Replaces the children, keeping the keyboard's place, and what was scrolled or unfolded.
 * A box with `data-follow` starts at its end, and stays there until it is scrolled away.
 */
export function replace(parent, nodes) {
  const active = document.activeElement;
  const hadFocus = active !== parent && parent.contains(active);
  const alike = () => [...parent.querySelectorAll(CONTROLS)].filter((each) => labelOf(each) === labelOf(active));
  const place = hadFocus ? alike().indexOf(active) : -1;
  const scrollers = () => [...parent.querySelectorAll(".scroll")];
  const offsets = new Map(scrollers().map((each) => [each.ariaLabel, [each.scrollLeft, "follow" in each.dataset && isAtEnd(each) ? null : each.scrollTop]]));
  const folds = () => [...parent.querySelectorAll("section")].flatMap((card, place) =>
    [...card.querySelectorAll("details")].map((each, n) => [`${place} ${n} ${each.firstChild.firstChild.textContent}`, each]));
  const before = new Map(folds());
  replaceChanged(parent, present(nodes));
  for (const [key, each] of folds()) each.open = before.get(key)?.open ?? each.open;
  for (const each of scrollers()) {
    const [left, top] = offsets.get(each.ariaLabel) ?? ["fromEnd" in each.dataset ? each.scrollWidth : 0, "follow" in each.dataset ? null : 0];
    each.scrollTo(left, top ?? each.scrollHeight);
  }
  if (place >= 0) alike()[place]?.focus({ preventScroll: true });
}

/** A child that would be made the same again is left alone, with whatever it has loaded since. */
function replaceChanged(parent, fresh) {
  const old = Map.groupBy(parent.children, (child) => madeAs.get(child));
  const children = fresh.map((child) => {
    if (child.querySelector(".chart")) return child; // the chart has moved into it
    madeAs.set(child, child.outerHTML);
    return old.get(madeAs.get(child))?.shift() ?? child;
  });
  for (const child of [...parent.childNodes]) if (!children.includes(child)) child.remove();
  children.forEach((child, n) => parent.children[n] === child || parent.insertBefore(child, parent.children[n] ?? null));
}

/** Whether redrawing would take something out of a person's hands. */
export function isBusyWith(element) {
  const selection = getSelection();
  const isSelecting = !selection.isCollapsed && element.contains(selection.anchorNode);
  return isSelecting || element.querySelector("input[type=text]:focus") !== null;
}
