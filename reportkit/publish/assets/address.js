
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
  },

  /** `act` is called now, and whenever Back or a link changes the address. */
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

/** Where a shared address opens: at its heading, or else at what it has set. */
function openAt(element) {
  if (!address.get("at")) element.scrollIntoView();
}
addEventListener("load", () => document.getElementById(address.get("at"))?.scrollIntoView());
