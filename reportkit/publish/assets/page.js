"use strict";
document.documentElement.classList.add("scripted");

const onReady = (act) => document.addEventListener("DOMContentLoaded", act);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const count = (number) => number.toLocaleString("en-GB");

/** Text as a search compares it: "Doña Ana" is found by "dona", and "St. Mary's" by "st marys". */
const folded = (text) =>
  text.normalize("NFKD").replace(/[\p{M}'’.]/gu, "").toLowerCase().replace(/\s+/g, " ").trim();

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const field = (label, control) => make("label", {}, make("span", {}, label), control);
const button = (label, onclick, className = "button") =>
  make("button", { type: "button", className, onclick }, label);

async function savePacked(event) {
  event.preventDefault();
  const link = event.currentTarget;
  const bytes = Uint8Array.from(atob(link.dataset.packed), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const file = new Blob([await new Response(unpacked).blob()], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: link.download }).click();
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

/** A header can stick to the top of the screen only while its table needs no scrolling sideways. */
function watchWidth(scroller) {
  const table = scroller.firstElementChild;
  const hint = make("p", { className: "note screen sideways", hidden: true }, "Scroll sideways for more columns →");
  scroller.before(hint);
  const observer = new ResizeObserver(() => {
    const fits = table.offsetWidth <= scroller.clientWidth + 1;
    scroller.classList.toggle("fits", fits);
    scroller.tabIndex = fits ? -1 : 0;
    hint.hidden = fits;
  });
  [scroller, table].forEach((element) => observer.observe(element));
}

onReady(() => {
  all("a[data-packed]").forEach((link) => link.addEventListener("click", savePacked));
  all(".drawing").forEach(offerToEnlarge);
  all(".scroll").forEach(watchWidth);
  followInContents();
});
