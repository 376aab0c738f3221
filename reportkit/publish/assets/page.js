"use strict";
document.documentElement.classList.add("scripted");

const onReady = (act) => document.addEventListener("DOMContentLoaded", act);
const whenIdle = (act) => (window.requestIdleCallback ?? setTimeout)(act);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const count = (number) => number.toLocaleString("en-GB");

const NOTHING_FOUND = "Nothing matches. Check the spelling, or try part of the name.";
const NARROW_PIXELS = 720;
const MOST_STACKED_COLUMNS = 12;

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
  const isMissing = (await isThere(link.href)) === false && (await isThere(location.href.split("#")[0]));
  if (!isMissing) {
    delete link.dataset.beside;
    return link.click();
  }
  const words = make("span", { className: "missing", role: "alert", tabIndex: -1 },
    `${link.getAttribute("href")} did not come with this page. Ask whoever sent it for the report's whole folder.`);
  link.replaceWith(words);
  words.focus();
}

function offerToEnlarge(drawing) {
  const toggle = button("Enlarge the chart", () => {
    const enlarged = drawing.classList.toggle("enlarged");
    drawing.tabIndex = enlarged ? 0 : -1;
    toggle.textContent = enlarged ? "Fit the chart to the screen" : "Enlarge the chart";
  }, "button enlarge");
  drawing.after(toggle);
}

function followInContents() {
  const links = all(".contents a");
  const headings = links.map((link) => document.getElementById(link.getAttribute("href").slice(1)));
  addEventListener("scroll", () => {
    const current = headings.findLastIndex((heading) => heading.getBoundingClientRect().top < 120);
    links.forEach((link, position) => (link.ariaCurrent = position === current ? "location" : null));
  }, { passive: true });
}

/** Each cell of a stacked table stands after its column's heading. */
function stack(table) {
  all("thead th", table).forEach((header, column) =>
    table.style.setProperty(`--label-${column + 1}`, `"${CSS.escape(header.firstChild?.textContent ?? "")}"`));
  table.classList.add("stacked");
}

/** On a narrow screen, a table that is too wide runs each row over several lines. Otherwise it
    scrolls sideways, and its header cannot stick to the top of the screen. */
function watchWidth(scroller) {
  const table = scroller.firstElementChild;
  const hint = make("p", { className: "note screen sideways", hidden: true }, "Scroll sideways for more columns →");
  scroller.before(hint);
  const canStack = !table.querySelector("[data-marks]") && table.querySelector("tbody th:first-child") && all("thead th", table).length <= MOST_STACKED_COLUMNS;
  const fits = () => table.offsetWidth <= scroller.clientWidth + 1;
  let width;
  function arrange() {
    if (!table.isConnected) return observer.disconnect();
    if (width !== (width = scroller.clientWidth)) table.classList.remove("stacked");
    if (canStack && width < NARROW_PIXELS && !fits()) stack(table);
    hint.hidden = fits();
    scroller.classList.toggle("fits", hint.hidden);
    scroller.tabIndex = hint.hidden ? -1 : 0;
  }
  const observer = new ResizeObserver(() => requestAnimationFrame(arrange));
  [scroller, table].forEach((element) => observer.observe(element));
}

onReady(() => {
  all("a[data-packed]").forEach((link) => link.addEventListener("click", savePacked));
  all(".drawing").forEach(offerToEnlarge);
  all(".scroll").forEach(watchWidth);
  followInContents();
  addEventListener("click", followIfThere);
});
