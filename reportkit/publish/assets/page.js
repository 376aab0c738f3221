"use strict";
document.documentElement.classList.add("scripted");

const onReady = (act) => document.addEventListener("DOMContentLoaded", act);
const whenIdle = (act) => (window.requestIdleCallback ?? setTimeout)(act);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const LANGUAGE = document.documentElement.lang;
const count = new Intl.NumberFormat(LANGUAGE).format;
const collator = new Intl.Collator(LANGUAGE, { numeric: true });

/** The passages `script.*`. The script has no words of its own. */
const WORDS = JSON.parse(document.getElementById("words").textContent);

/** A passage in pieces, with each `{name}` filled in. A value may be an element. */
const pieces = (passage, values) => WORDS[passage].split(/\{(\w+)\}/).map((piece, at) => (at % 2 ? values[piece] : piece));
const say = (passage, values) => pieces(passage, values).join("");

const NARROW_PIXELS = 720;
const MOST_TIERED_COLUMNS = 7;
const MOST_TIERED_IN_CARD = 4;
const MOST_LABELLED_COLUMNS = 12;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const field = (label, control) => make("label", {}, make("span", {}, label), control);
const button = (label, onclick, className = "button") =>
  make("button", { type: "button", className, onclick }, label);

function unpacked(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

async function savePacked(event) {
  event.preventDefault();
  const link = event.currentTarget;
  const file = new Blob([await unpacked(link.dataset.packed).blob()], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: link.download }).click();
}

/** True, false, or undefined if there is no quick answer. A page on disk may not use `fetch`. */
const isThere = (href) =>
  new Promise((answer) => {
    document.head.append(make("link", { rel: "preload", as: "track", href, onload: () => answer(true), onerror: () => answer(false) }));
    setTimeout(answer, 1500);
  });

/** A page may be sent on alone, so a link to another file of its folder looks before it leaps. */
async function followIfThere(event) {
  const link = event.target.closest("a[data-beside]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // Where the browser cannot find even this page, its word is worth nothing.
  const isMissing = (await isThere(link.href.split("#")[0])) === false && (await isThere(location.href.split("#")[0]));
  if (!isMissing) {
    delete link.dataset.beside;
    return link.click();
  }
  const words = make("span", { className: "missing", role: "alert", tabIndex: -1 },
    say("missing-file", { file: link.getAttribute("href").split("#")[0] }));
  link.replaceWith(words);
  words.focus();
}

function offerToEnlarge(drawing) {
  const toggle = button(say("enlarge"), () => {
    const enlarged = drawing.classList.toggle("enlarged");
    drawing.tabIndex = enlarged ? 0 : -1;
    toggle.textContent = say(enlarged ? "fit" : "enlarge");
  }, "button enlarge");
  drawing.after(toggle);
}

function followInContents() {
  const links = all(".contents a");
  const headings = links.map((link) => document.getElementById(link.getAttribute("href").slice(1)));
  addEventListener("scroll", () => {
    const current = headings.findLastIndex((heading) => heading.offsetParent && heading.getBoundingClientRect().top < 120);
    links.forEach((link, position) => (link.ariaCurrent = position === current ? "location" : null));
  }, { passive: true });
}

/** The arrow keys lead from a search box down a list of links, and back. */
function addArrowKeys(root, stops) {
  root.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const list = step ? stops() : [];
    const next = list.includes(event.target) && list[list.indexOf(event.target) + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

/** The ways to set a table on a narrow screen, best first. The style sheet describes each. */
function layoutsFor(table) {
  const headers = all("thead th", table);
  if (table.querySelector("[data-marks]") || !table.querySelector("tbody th:first-child")) return [];
  if (table.querySelector("[data-verdicts]")) return ["upright"];
  const isGrouped = headers[1]?.matches("[data-filter]:not([data-numeric], :last-child)");
  const columns = headers.length - (isGrouped ? 2 : 1);
  table.classList.toggle("grouped", Boolean(isGrouped));
  table.style.setProperty("--columns", columns);
  headers.forEach((header, column) => table.style.setProperty(`--label-${column + 1}`, `"${CSS.escape(header.firstChild?.textContent ?? "")}"`));
  const most = table.closest(".card") ? MOST_TIERED_IN_CARD : MOST_TIERED_COLUMNS;
  return [...(columns <= most ? ["tiered", "tiered-wrapped"] : []), ...(headers.length <= MOST_LABELLED_COLUMNS ? ["labelled"] : [])];
}

/** A table that is too wide takes the first layout that fits. If none does it scrolls sideways,
    and its header cannot stick to the top of the screen. */
function watchWidth(scroller) {
  const table = scroller.firstElementChild;
  const hint = make("p", { className: "note screen sideways", hidden: true }, say("sideways"));
  scroller.before(hint);
  const layouts = layoutsFor(table);
  const fits = () => Math.max(table.offsetWidth, table.scrollWidth) <= scroller.clientWidth + 1;
  let width;
  function arrange() {
    if (!table.isConnected) return observer.disconnect();
    if (width !== (width = scroller.clientWidth)) delete table.dataset.layout;
    for (const layout of layouts.slice(layouts.indexOf(table.dataset.layout) + 1)) {
      if (width < NARROW_PIXELS && !fits()) table.dataset.layout = layout;
    }
    table.style.setProperty("--head", `${table.tHead?.offsetHeight}px`);
    hint.hidden = fits();
    scroller.classList.toggle("fits", hint.hidden);
    scroller.tabIndex = hint.hidden ? -1 : 0;
  }
  const observer = new ResizeObserver(() => requestAnimationFrame(arrange));
  [scroller, table].forEach((element) => observer.observe(element));
}

onReady(() => {
  all("a[data-packed]").forEach((link) => link.addEventListener("click", savePacked));
  all(".drawing:not(:has(source))").filter((drawing) => drawing.querySelector("img").getAttribute("width") > 400).forEach(offerToEnlarge);
  all(".scroll").forEach(watchWidth);
  followInContents();
  addEventListener("click", followIfThere);
});
