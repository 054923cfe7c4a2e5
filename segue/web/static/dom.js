// Small helpers. Text reaches the page through textContent and text nodes only, so it stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Make a parent's children match some items. Nodes that stay are kept, and with them the keyboard's focus. */
export function sync(parent, items, keyOf, create, update) {
  const wanted = new Set(items.map(keyOf));
  for (const node of [...parent.children]) if (!wanted.has(node.key)) node.remove();
  const nodes = new Map([...parent.children].map((node) => [node.key, node]));
  items.forEach((item, index) => {
    const node = nodes.get(keyOf(item)) ?? Object.assign(create(item), { key: keyOf(item) });
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
    update(node, item, index);
  });
}

export function stamp(seconds) {
  const whole = Math.floor(seconds);
  const two = (number) => String(number % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}:${two(whole)}` : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(whole)}`;
}

export const placeOf = (segment) => (segment.start === null ? `word ${segment.offset + 1}` : stamp(segment.start));
export const titleOf = (segment) => segment.title || `Chapter ${segment.index + 1}`;
export const hueOf = (segment) => segment.index % 5;
