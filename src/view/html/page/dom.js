// Makes elements, and words numbers and times. Text enters the page only as text nodes.
"use strict";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child || child === 0) parent.append(child instanceof Node ? child : String(child));
}

/** @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/** An element from a name such as `span.dim`. @param {string} name @param {Child[]} children */
function h(name, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  append(element, children);
  return element;
}

/** @template {Element} E @param {E} element @param {Record<string, string | number | boolean>} attributes */
function set(element, attributes) {
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  return element;
}

/** @param {string} classes @param {() => void} action @param {Child[]} children */
function button(classes, action, ...children) {
  const element = set(h(`button${classes}`, children), { type: "button" });
  element.addEventListener("click", action);
  return element;
}

/** A command with a button that copies it. @param {ShellCommand} command */
function copyable({ label, line }) {
  const code = h("code", line);
  const copy = button(
    ".copy",
    async () => {
      const isCopied = await navigator.clipboard?.writeText(line).then(
        () => true,
        () => false,
      );
      // Where the clipboard is closed to the page, the reader can copy the selection.
      if (!isCopied) getSelection()?.selectAllChildren(code);
      copy.textContent = isCopied ? "Copied" : "Selected";
      setTimeout(() => (copy.textContent = "Copy"), 1500);
    },
    "Copy",
  );
  return h("div.command", h("span.dim", label), h("div", code, set(copy, { "aria-label": `Copy ${line}` })));
}

/**
 * The first `step` items, and a button that adds more.
 * @template T @param {T[]} items @param {number} step @param {string} noun @param {(item: T) => Child} render
 * @returns {Child}
 */
function firstOf(items, step, noun, render) {
  // The button would take as much room as one more item.
  if (items.length <= step + 1) return items.map(render);
  const rest = items.slice(step);
  const more = button(
    ".more",
    () => {
      const next = h("div.rest", firstOf(rest, 100, noun, render));
      more.replaceWith(next);
      set(next, { tabindex: -1 }).focus({ preventScroll: true });
    },
    `Show ${rest.length > 100 ? "100 of " : ""}${count(rest.length, `more ${noun}`)}`,
  );
  return [items.slice(0, step).map(render), more];
}

/** @param {string} kind @param {Child} [text] */
const badge = (kind, text = kind) => h(`span.badge.${kind.replace(" ", "-")}`, text);
/** @param {Child[]} parts */
const dotted = (...parts) => parts.filter(Boolean).flatMap((part, index) => (index ? [" · ", part] : [part]));
/** @param {number} number */
const digits = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");
/** @param {number} number @param {string} noun */
const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;
/** @param {number | null} cost */
const dollars = (cost) => (cost === null ? "–" : `$${cost.toFixed(cost < 1 ? 4 : 2)}`);
/** @param {number} number */
const two = (number) => String(number).padStart(2, "0");

/** "2026-06-01", in the reader's time zone. @param {number | null} time */
function dayOf(time) {
  const date = new Date(time ?? 0);
  return time === null ? "" : `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

/** @param {number | null} time */
function clock(time) {
  const date = new Date(time ?? 0);
  return time === null ? "" : [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":");
}

/** @param {number | null} time */
const minute = (time) => `${dayOf(time)} ${clock(time).slice(0, 5)}`.trim();

/** @param {number} ms */
function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 90e3) return `${(ms / 1000).toFixed(ms < 10e3 ? 1 : 0)} s`;
  return ms < 5400e3 ? `${Math.round(ms / 60e3)} min` : `${(ms / 3600e3).toFixed(1)} h`;
}
