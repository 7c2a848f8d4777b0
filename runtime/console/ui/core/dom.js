// Builds elements. Strings become text nodes, never markup.

const svgTags = new Set(["svg", "path", "rect", "circle", "line"]);

// Characters that would hide, or reorder what follows them.
const unseen = /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g;

const spelled = (text) => text.replace(unseen, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

// The events that an element may handle. morph carries these over.
export const events = ["onclick", "onsubmit", "onchange", "ontoggle"];

// h("a.quiet", {href}, "text") returns an element. Attributes are optional. Children may nest in arrays,
// and those that are null, undefined, false or "" are left out, as are such attributes.
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (events.includes(key)) element[key] = value;
    else if (key === "class") element.classList.add(value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child == null || child === false || child === "") continue;
    element.append(child instanceof Node ? child : spelled(String(child)));
  }
  return element;
}
