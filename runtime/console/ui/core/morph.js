// Updates a page in place, so that focus, selection, scrolling and what has been typed survive a refresh.

import { events } from "./dom.js";

const keyOf = (node) => node.dataset?.key;

// morph makes the children of old equal those of fresh. Children with a data-key keep their identity.
export function morph(old, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  const plain = [];
  for (const child of [...old.childNodes]) {
    if (keyOf(child) === undefined) plain.push(child);
    else if (keys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }
  wanted.forEach((child, i) => {
    const earlier = keyOf(child) === undefined ? plain.shift() : keyed.get(keyOf(child));
    const node = earlier?.nodeName === child.nodeName ? update(earlier, child) : child;
    if (node !== earlier) earlier?.remove();
    if (old.childNodes[i] !== node) old.insertBefore(node, old.childNodes[i] ?? null);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const event of events) old[event] = fresh[event];
  morph(old, fresh);
  return old;
}
