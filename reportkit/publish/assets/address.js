
/** What the reader has chosen stands in the address, as in #unit=39145&search=ohio. */
const address = {
  values: new URLSearchParams(),
  followers: [],

  get(name) {
    return this.values.get(name) ?? "";
  },

  /** An empty value is left out. A `step` is one that Back undoes, unless the page is in a frame. */
  set(changes, step = true) {
    const before = String(this.values);
    for (const [name, value] of Object.entries(changes)) {
      if (value) this.values.set(name, value);
      else this.values.delete(name);
    }
    if (String(this.values) === before) return;
    const url = Object.assign(new URL(location.href), { hash: this.values });
    history[step && self === top ? "pushState" : "replaceState"](null, "", url);
    this.followers.forEach((act) => act());
  },

  /** `act` is called now, and whenever the address changes. */
  follow(act) {
    this.followers.push(act);
    act();
  },

  read() {
    this.values = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
    this.followers.forEach((act) => act());
  },
};
address.read();

// A link to a heading keeps the reader's choices, and names the heading as `at`.
let headingFollowed = null;
addEventListener("click", (event) => {
  const hash = event.target.closest("a[href^='#']")?.hash;
  headingFollowed = hash && !hash.includes("=") ? hash : null;
});
addEventListener("hashchange", () => {
  if (location.hash === headingFollowed && String(address.values)) {
    address.values.delete("at");
    address.set({ at: decodeURIComponent(location.hash.slice(1)) }, false);
  } else address.read();
  headingFollowed = null;
});

/** Scrolls this page alone: `scrollIntoView` would also move any page that frames it. */
function scrollToTop(element) {
  scrollBy(0, element.getBoundingClientRect().top - freeStrip().top);
}

/** The part of the screen that neither a notice nor a card covers. */
function freeStrip() {
  const style = getComputedStyle(document.documentElement);
  return { top: parseFloat(style.scrollPaddingTop), bottom: innerHeight - (parseFloat(style.scrollPaddingBottom) || 0) };
}

/** Puts an element in the middle of that strip, as nearly as it can while `frame` fills the strip. */
function scrollToMiddle(element, frame = element) {
  const [strip, box, around] = [freeStrip(), element.getBoundingClientRect(), frame.getBoundingClientRect()];
  const limits = [around.top - strip.top, around.bottom - strip.bottom];
  const wanted = (box.top + box.bottom - strip.top - strip.bottom) / 2;
  scrollBy(0, Math.min(Math.max(wanted, Math.min(...limits)), Math.max(...limits)));
}

function isInView(element) {
  const [strip, box] = [freeStrip(), element.getBoundingClientRect()];
  return box.top >= strip.top && box.bottom <= strip.bottom;
}

/** By a table's or a map's id, how it shows the reader what is chosen in it. */
const revealers = new Map();

/** A shared address opens `at` the place of the last choice, or else at the first thing that it sets. */
let firstSet = null;
const openAt = (element) => (firstSet ??= element);

addEventListener("load", async () => {
  await cards;
  const place = document.getElementById(address.get("at")) ?? firstSet;
  if (!place) return;
  // By the third frame the tables have found their layouts, and nothing will move.
  for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
  scrollToTop(place);
  revealers.get(place.id)?.();
});

// The embedded page's link to the whole report opens it at the same unit and indicator.
onReady(() => all("a.whole").forEach((link) => address.follow(() => {
  link.hash = new URLSearchParams([...address.values].filter(([name]) => ["unit", "indicator"].includes(name)));
})));
