"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

/** Sets attributes and adds children. Strings become text nodes, so a name is never read as markup. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const card = (id, title, note, ...children) =>
  html("section", { id }, html("h2", {}, title), html("p", {}, note), children);

function wide(section) {
  section.classList.add("wide");
  return section;
}

const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const brief = (number, digits = 3) => String(Number(number.toPrecision(digits)));
/** Rounded down, so that only all is 100%. */
const percent = (part, all) => `${Math.floor((100 * part) / all)}%`;

const PALETTE = ["#3b7dd8", "#e08a1e", "#2e9e6b", "#d1495b", "#8a63c9", "#1aa3b8", "#b5862d", "#d164b0"];

const ACTIONS = data.policy?.uses.map(([name]) => name) ?? [...new Set(data.controller?.listed.map(({ action }) => action))];

/** The style that gives each of the commonest actions a colour of its own. */
function tint(action) {
  return `--colour: ${PALETTE[ACTIONS.indexOf(action)] ?? "#8a94a3"}`;
}

const chip = (action) => html("code", { class: "chip", style: tint(action) }, action);

