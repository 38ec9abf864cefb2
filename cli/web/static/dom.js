// Making elements. Strings always become text, never markup.

export const $ = (id) => document.getElementById(id);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A screen reader speaks a live region again whenever it is written, so an equal text is left alone. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
