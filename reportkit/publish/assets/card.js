
const MOST_OFFERED = 8;

let cards = null; // a promise of them, where the page has any

/** Open a unit's card, or with null close it. Then `unit-chosen` fires on the document.
    `at` is the id of the table or map in which it was chosen. */
async function chooseUnit(id, at = id ? "" : address.get("at")) {
  const card = await cards;
  const views = mapsOnShow().map((map) => map.viewOnChoosing(id, at));
  address.set(Object.assign({ unit: id, at }, ...views));
  if (!id || !card?.dialog.open) return;
  card.takeFocus();
  revealers.get(at)?.();
}

function unitLink(id, ...words) {
  const link = make("a", { href: `#${new URLSearchParams({ unit: id })}` }, ...words);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    chooseUnit(id, link.closest("tr")?.closest(".table").id);
  };
  return link;
}

/** The one card, which shows whichever unit the address names. The page stays usable beside it. */
class Card {
  constructor(dialog, data) {
    Object.assign(this, { dialog, data, shown: null });
    this.positions = new Map(data.units.map((id, at) => [id, at]));
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && dialog.open && !event.target.value) chooseUnit(null);
    });
  }

  get search() {
    return (this.index ??= new Search(this.data.units.map((_, at) => this.entry(at))));
  }

  entry(at) {
    const { names, groups, units, formerly } = this.data;
    return { name: names[at], group: groups[at], id: units[at], formerly: formerly[at]?.split("; ") };
  }

  title(at) {
    const [name, group] = [this.data.names[at], this.data.groups[at]];
    return group && !name.endsWith(` (${group})`) && !name.endsWith(`, ${group}`) ? `${name} (${group})` : name;
  }

  /** Links to these units. One that is in no table says why. */
  offers(positions) {
    const { units, sentences, left_out } = this.data;
    return positions.slice(0, MOST_OFFERED).map((at) =>
      make("li", {}, unitLink(units[at], this.title(at)), at < units.length - left_out ? "" : make("small", {}, sentences[at])));
  }

  show() {
    const id = this.positions.has(address.get("unit")) ? address.get("unit") : null;
    if (id !== this.shown) {
      const hadFocus = this.dialog.contains(document.activeElement);
      if (id !== null) this.fill(this.positions.get(id));
      this.dialog.open = id !== null;
      this.dialog.scrollTop = 0;
      if (hadFocus) (id === null ? this.opener : this.dialog.querySelector("h2"))?.focus({ preventScroll: true });
      this.shown = id;
      document.dispatchEvent(new CustomEvent("unit-chosen", { detail: id }));
    }
    if (id !== null) this.toMap.hidden = !this.map;
  }

  takeFocus() {
    if (!this.dialog.contains(document.activeElement)) this.opener = document.activeElement;
    this.dialog.querySelector("h2").focus({ preventScroll: true });
  }

  get map() {
    return mapsOnShow().find((map) => map.byUnit.has(this.shown));
  }

  fill(at) {
    const { units, names, sentences, notes, facts, tables, noun, caveats, formerly } = this.data;
    const id = units[at];
    const listed = facts.filter(({ cells }) => cells[at]).map((fact) =>
      make("div", {}, make("dt", {}, fact.label), make("dd", {}, ...cellOf(fact, at))));
    this.toMap = button(say("show-on-map"), () => {
      address.set({ at: this.map.figure.id }, false);
      this.map.reveal();
    });
    const parts = [
      make("header", {}, make("h2", { id: "card-title", tabIndex: -1 }, this.title(at)), button(say("close"), () => chooseUnit(null), "button screen")),
      make("p", { className: "lead" }, sentences[at]),
      notes[at] && make("blockquote", {}, make("strong", { className: "label" }, say("note")), " ", notes[at]),
      make("div", { className: "actions screen" }, this.toMap, ...this.sheetLink(at), ...linkCopier()),
      listed.length && make("dl", {}, ...listed),
      ...tables.map((table) => tableOf(table, id)),
      caveats.length && make("details", {}, make("summary", {}, say("how-to-read")), ...caveats.map(noteOf)),
      formerly[at] && noteOf(say("formerly", { names: formerly[at] })),
      names[at] !== id && noteOf(say("id", { one: noun, id })),
    ];
    this.dialog.replaceChildren(...parts.filter(Boolean));
    all(".scroll", this.dialog).forEach(watchWidth);
  }

  sheetLink(at) {
    const { sheets, units, groups } = this.data;
    const subject = (sheets?.by === "group" ? groups : units)[at];
    if (!sheets || !Object.hasOwn(sheets.folders, subject)) return [];
    const words = sheets.by === "group" ? say("group-sheet", { group: subject }) : say("sheet");
    const link = make("a", { className: "button", href: `${sheets.folders[subject]}/${sheets.page}` }, words);
    link.dataset.beside = "";
    if (self !== top) link.target = "_blank";
    return [link];
  }
}

/** A frame may have no leave to use the clipboard, and then the reader gets the address to copy. */
function linkCopier() {
  const result = make("div", { className: "note", role: "status" });
  async function copy() {
    try {
      await navigator.clipboard.writeText(location.href);
      result.replaceChildren(say("copied"));
    } catch {
      const input = make("input", { value: location.href, readOnly: true });
      result.replaceChildren(field(say("copy-by-hand"), input));
      input.focus({ preventScroll: true });
      input.select();
    }
  }
  return [button(say("copy"), copy), result];
}

const noteOf = (words) => make("p", { className: "note" }, words);

function cellOf({ cells, bars, sides, shades }, row) {
  const words = shades?.[row] ? make("span", { className: "verdict", style: `background:${shades[row]}` }, cells[row]) : cells[row];
  if (!bars?.[row].length) return [words];
  const [low, point, high] = bars[row];
  return [words, make("i", { style: `--l:${low};--p:${point};--h:${high}${sides ? ";background:var(--spine)" : ""}` }), ...axisOf(sides)];
}

const axisOf = (ends) => (ends ? [make("span", { className: "axis", ariaHidden: "true" }, ...ends.map((end) => make("span", {}, end)))] : []);

function tableOf({ caption, columns: every, notes, units }, id) {
  const rows = [...units.keys()].filter((row) => units[row] === id);
  if (!rows.length) return null;
  const columns = every.filter(({ cells }) => rows.some((row) => cells[row]));
  const verdicts = columns.find((column) => column.shades);
  const classOf = (column) =>
    column === verdicts ? "result" : column.numeric ? "number" : rows.some((row) => column.cells[row].length > 24) ? "wordy" : "";
  const cell = (column, scope, ...content) =>
    make(scope ? "th" : "td", { className: classOf(column), ...(scope && { scope }) }, ...content);
  const line = (row) =>
    make("tr", {}, ...columns.map((column) => cell(column, column.names_row && "row", ...cellOf(column, row))));
  const head = make("tr", {}, ...columns.map((column) => cell(column, "col", column.label, ...axisOf(column.sides))));
  const table = make("table", { ariaLabel: caption }, make("thead", {}, head), make("tbody", {}, ...rows.map(line)));
  return make("section", {}, make("h3", {}, caption), make("div", { className: "scroll" }, table), ...notes.map(noteOf));
}

/** The box at the top of the page. */
function addFinder(root, card) {
  const { noun, units } = card.data;
  const input = make("input", { type: "search", autocomplete: "off", placeholder: say("name-or-id") });
  const [status, list] = [make("p", { className: "note", role: "status" }), make("ul", { className: "offers" })];
  input.oninput = () => {
    const found = input.value.trim() ? card.search.best(input.value) : null;
    list.replaceChildren(...card.offers(found ?? []));
    status.textContent =
      !found ? "" : !found.length ? say("nothing-found")
      : say(found.length > MOST_OFFERED ? "found-many" : "found", { shown: count(MOST_OFFERED), count: count(found.length) });
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    const at = card.search.only(input.value);
    event.preventDefault();
    if (at === undefined) list.querySelector("a")?.focus();
    else chooseUnit(units[at]);
  };
  root.append(make("div", { className: "controls" }, field(say("find", { one: noun }), input)), list, status);
  addArrowKeys(root, () => [input, ...all("a", list)]);
  address.follow(() => {
    const id = address.get("unit");
    if (id && !card.positions.has(id)) status.textContent = say("no-such-id", { one: noun, id });
  });
}

onReady(() => {
  const dialog = document.querySelector(".card");
  if (!dialog) return;
  cards = unpacked(dialog.dataset.cards).json().then((data) => {
    const card = new Card(dialog, data);
    whenIdle(() => card.search);
    all(".finder").forEach((root) => addFinder(root, card));
    address.follow(() => card.show());
    return card;
  });
});
