
const MOST_OFFERED = 8;

let cards = null; // a promise of them, where the page has any

/** Open a unit's card, or with null close it. Then `unit-chosen` fires on the document. */
async function chooseUnit(id) {
  address.set({ unit: id });
  (await cards)?.show();
}

function unitLink(id, ...words) {
  const link = make("a", { href: `#${new URLSearchParams({ unit: id })}` }, ...words);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    chooseUnit(id);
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
    return (this.index ??= new Search(this.data.names, this.data.groups, this.data.units));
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
    const hadFocus = this.dialog.contains(document.activeElement);
    if (id !== null) {
      if (!hadFocus) this.opener = document.activeElement;
      this.fill(this.positions.get(id));
      this.dialog.open = true;
      this.dialog.scrollTop = 0;
      this.dialog.querySelector("h2").focus({ preventScroll: true });
    } else if (this.dialog.open) {
      this.dialog.open = false;
      if (hadFocus) this.opener?.focus({ preventScroll: true });
    } else return;
    this.shown = id;
    document.dispatchEvent(new CustomEvent("unit-chosen", { detail: id }));
  }

  fill(at) {
    const { units, names, sentences, notes, facts, tables, noun, caveats } = this.data;
    const id = units[at];
    const map = areaMaps.find((each) => each.byUnit.has(id))?.svg;
    const listed = facts.filter(({ cells }) => cells[at]).map((fact) =>
      make("div", {}, make("dt", {}, fact.label), make("dd", {}, ...cellOf(fact, at))));
    const parts = [
      make("header", {}, make("h2", { id: "card-title", tabIndex: -1 }, this.title(at)), button("Close", () => chooseUnit(null), "button screen")),
      make("p", {}, sentences[at]),
      notes[at] && make("blockquote", {}, make("strong", { className: "label" }, "Note"), " ", notes[at]),
      listed.length && make("dl", {}, ...listed),
      ...tables.map((table) => tableOf(table, id)),
      map && button("Show on the map", () => map.scrollIntoView(), "button screen"),
      caveats.length && make("details", {}, make("summary", {}, "How to read this"), ...caveats.map(noteOf)),
      names[at] !== id && noteOf(`The id of this ${noun} is ${id}.`),
    ];
    this.dialog.replaceChildren(...parts.filter(Boolean));
    all(".scroll", this.dialog).forEach(watchWidth);
  }
}

const noteOf = (words) => make("p", { className: "note" }, words);

function cellOf({ cells, bars, sides, shades }, row) {
  const words = shades?.[row] ? make("span", { className: "verdict", style: `background:${shades[row]}` }, cells[row]) : cells[row];
  if (!bars?.[row].length) return [words];
  const [low, point, high] = bars[row];
  return [words, make("i", { style: `--l:${low};--p:${point};--h:${high}${sides ? ";background:var(--spine)" : ""}` })];
}

function tableOf({ caption, columns, notes, units }, id) {
  const rows = [...units.keys()].filter((row) => units[row] === id);
  if (!rows.length) return null;
  const classOf = ({ numeric, cells }) => (numeric ? "number" : rows.some((row) => cells[row].length > 24) ? "wordy" : "");
  const cell = (column, scope, ...content) =>
    make(scope ? "th" : "td", { className: classOf(column), ...(scope && { scope }) }, ...content);
  const line = (row) =>
    make("tr", {}, ...columns.map((column) => cell(column, column.names_row && "row", ...cellOf(column, row))));
  const head = make("tr", {}, ...columns.map((column) => cell(column, "col", column.label)));
  const table = make("table", { ariaLabel: caption }, make("thead", {}, head), make("tbody", {}, ...rows.map(line)));
  return make("section", {}, make("h3", {}, caption), make("div", { className: "scroll" }, table), ...notes.map(noteOf));
}

/** The box at the top of the page. */
function addFinder(root, card) {
  const { noun, units } = card.data;
  const input = make("input", { type: "search", autocomplete: "off", placeholder: "Name or id" });
  const [status, list] = [make("p", { className: "note", role: "status" }), make("ul", { className: "offers" })];
  input.oninput = () => {
    const found = input.value.trim() ? card.search.best(input.value) : null;
    list.replaceChildren(...card.offers(found ?? []));
    status.textContent =
      !found ? "" : !found.length ? NOTHING_FOUND
      : found.length > MOST_OFFERED ? `The first ${MOST_OFFERED} of ${count(found.length)} found. Type more to narrow them.`
      : `${found.length} found.`;
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    const at = card.search.only(input.value);
    event.preventDefault();
    if (at === undefined) list.querySelector("a")?.focus();
    else chooseUnit(units[at]);
  };
  root.append(make("div", { className: "controls" }, field(`Find your ${noun}`, input)), list, status);
  address.follow(() => {
    const id = address.get("unit");
    if (id && !card.positions.has(id)) status.textContent = `This report has no ${noun} with the id “${id}”.`;
  });
}

onReady(() => {
  const dialog = document.querySelector(".card");
  if (!dialog) return;
  cards = unpacked(dialog.dataset.cards).json().then((data) => {
    const card = new Card(dialog, data);
    whenIdle(() => card.search);
    all(".finder").forEach((root) => addFinder(root, card));
    address.follow(() => card.shown === (address.get("unit") || null) || card.show());
    return card;
  });
});
