// Small helpers. Text reaches the page through textContent and text nodes only, so it stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(" ");
  node.append(...children);
  return node;
}

/** Text that only grows is appended to, which keeps a selection in it. */
export function setText(node, text) {
  const shown = node.textContent;
  if (shown === text) return;
  if (shown && text.startsWith(shown)) node.lastChild.appendData(text.slice(shown.length));
  else node.textContent = text;
}

/** Show some text, or hide its node if there is none. */
export function showText(node, text) {
  node.hidden = !text;
  setText(node, text || "");
}

/** Make a parent's children match some items. Nodes that stay are kept, and with them the keyboard's focus. */
export function sync(parent, items, keyOf, create, update = () => {}) {
  const wanted = new Set(items.map(keyOf));
  for (const node of [...parent.children]) if (!wanted.has(node.key)) node.remove();
  const nodes = new Map([...parent.children].map((node) => [node.key, node]));
  let next = parent.firstElementChild;
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    const node = nodes.get(key) ?? Object.assign(create(item), { key });
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
    update(node, item, index);
  });
}

export const syncText = (parent, texts) => sync(parent, [...new Set(texts)], String, (text) => element("li", text));

const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, Home: -Infinity, End: Infinity };
const usable = (group) => [...group.querySelectorAll("button")].filter((button) => !button.disabled && !button.hidden);

/** Make a group of buttons one tab stop, with the arrow keys inside it. Call the result after it changes. */
export function oneTabStop(group) {
  group.addEventListener("keydown", (event) => {
    if (!(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const buttons = usable(group);
    buttons[Math.max(0, Math.min(buttons.length - 1, buttons.indexOf(event.target) + STEPS[event.key]))].focus();
  });
  const settle = () => {
    const buttons = usable(group);
    const stop =
      buttons.find((button) => button === document.activeElement) ??
      buttons.find((button) => button.ariaCurrent === "true" || button.ariaSelected === "true") ??
      buttons[0];
    for (const button of group.querySelectorAll("button")) {
      const index = button === stop ? "0" : "-1";
      if (button.getAttribute("tabindex") !== index) button.tabIndex = index;
    }
  };
  group.addEventListener("focusin", settle);
  return settle;
}

/** Keeps a scrolling pane at its end as it grows, until the user scrolls away from there. */
export class Tail {
  #left = 0;

  constructor(pane, sideways = false) {
    this.pane = pane;
    [this.position, this.whole, this.shown] = sideways
      ? ["scrollLeft", "scrollWidth", "clientWidth"]
      : ["scrollTop", "scrollHeight", "clientHeight"];
    this.sticks = true;
  }

  /** Call before the pane changes: a scroll event may come only after the next draw. */
  check() {
    const { pane, position, whole, shown } = this;
    if (!pane[shown] || pane[position] === this.#left) return;
    const atEnd = pane[whole] - pane[position] - pane[shown] < 1;
    if (atEnd ? pane[position] > this.#left : pane[position] < this.#left) this.sticks = atEnd;
    this.#left = pane[position];
  }

  /** Call after it has changed. */
  keep(wanted) {
    if (wanted && this.sticks) this.pane[this.position] = this.pane[this.whole];
    this.#left = this.pane[this.position];
  }
}

/** Scroll a pane, and not the page around it, until something in it shows. */
export function reveal(pane, target) {
  const [outer, inner] = [pane.getBoundingClientRect(), target.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.left < outer.left || inner.right > outer.right) pane.scrollLeft += inner.left - outer.left - outer.width / 3;
}
