// Building elements. Strings always become text, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function under `onclick` listens for `click`.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function div(className, ...children) {
  return el("div", { class: className }, ...children);
}

/**
 * Replaces an element's children, leaving out the false and the empty.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * An element that index.html is known to hold.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function findAs(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** @param {string} selector */
export function find(selector) {
  return findAs(selector, HTMLElement);
}

/**
 * Places an element along its parent, in shares of the parent's width.
 * @param {HTMLElement} element
 * @param {number} start
 * @param {number} [width]
 */
export function place(element, start, width) {
  element.style.left = `${start * 100}%`;
  if (width !== undefined) element.style.width = `${Math.max(0, width) * 100}%`;
}

/**
 * Text in which `backticks` mark code.
 * @param {string} text
 */
export function inline(text) {
  return text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));
}

/**
 * Such text, in which a blank line starts a paragraph.
 * @param {string} text
 */
export function paragraphs(text) {
  const parts = text.split(/\n\s*\n/).filter((part) => part.trim());
  return parts.map((part) => el("p", {}, ...inline(part)));
}
