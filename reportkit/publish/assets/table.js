
const SEARCHED_FROM_ROWS = 16;
const FIRST_ON_A_PHONE = 50;
const MORE_ROWS = 200;
const SHOWN_AT_ONCE = 5000;

/** Search, filter and sort. Only the rows on show are in the page, so its size hardly matters. */
class LiveTable {
  constructor(root, number) {
    this.root = root;
    this.suffix = number ? `-${number + 1}` : "";
    this.keys = JSON.parse(root.dataset.keys);
    this.units = JSON.parse(root.dataset.units ?? "[]");
    this.headers = all("thead th", root);
    this.labels = this.headers.map((header) => header.firstChild.textContent.trim());
    this.rows = all("tbody tr", root);
    this.body = root.querySelector("tbody");
    this.firstRows = this.limit = Math.min(this.body.rows.length, innerWidth < NARROW_PIXELS ? FIRST_ON_A_PHONE : Infinity);
    this.pinned = [...this.rows.keys()].filter((row) => this.rows[row].matches(".pinned"));
    this.unsorted = this.order = this.matches = [...this.rows.keys()].slice(this.pinned.length);
    this.columns = [];
    this.filters = new Map();
    this.sorted = "";
    root.querySelector(".rest")?.remove();
    this.headers.forEach((header, column) => "fixed" in header.dataset || this.addSorting(header, column));
    root.querySelector("thead tr").dataset.sortBy = say("sort-by");
    if (this.rows.length >= SEARCHED_FROM_ROWS) this.addControls();
    this.body.addEventListener("click", (event) => {
      const unit = event.target.closest("tr")?.dataset.unit;
      if (unit && !event.target.closest("a") && getSelection().isCollapsed) chooseUnit(unit, root.id);
    });
    addArrowKeys(root, () => [this.input, ...all("tbody th a, .offers a", root)].filter(Boolean));
    revealers.set(root.id, () => this.current?.isConnected && !isInView(this.current) && scrollToMiddle(this.current));
    // The cards know each unit's other names.
    cards?.then((card) => {
      Object.assign(this, { card, index: null });
      if (this.input?.value) this.narrow();
      if (this.input) whenIdle(() => this.search);
    });
    address.follow(() => this.restore());
    if (Object.values(this.choices()).some(Boolean)) openAt(root);
    document.addEventListener("unit-chosen", ({ detail }) => {
      this.current?.removeAttribute("aria-current");
      this.current = this.rows[this.units.indexOf(detail)];
      this.current?.setAttribute("aria-current", "true");
    });
  }

  texts(column) {
    return (this.columns[column] ??= this.rows.map((row) => row.cells[column].textContent.trim()));
  }

  addControls() {
    this.input = make("input", { type: "search", autocomplete: "off" });
    // Back undoes a whole search, not each letter of it.
    this.input.oninput = () => this.changed(!address.get(`search${this.suffix}`));
    this.input.addEventListener("keydown", (event) => event.key === "Enter" && this.chooseOnlyMatch());
    const fields = [field(say("search-table"), this.input)];
    this.headers.forEach((header, column) => {
      if (!("filter" in header.dataset)) return;
      const options = [...new Set(this.texts(column))].filter(Boolean).sort(collator.compare).map((value) => new Option(value, value));
      const choice = make("select", { onchange: () => this.changed() }, new Option(say("all"), ""), ...options);
      choice.setAttribute("autocomplete", "off");
      this.filters.set(column, choice);
      fields.push(field(this.labels[column], choice));
    });
    this.status = make("p", { className: "note", role: "status" });
    this.elsewhere = make("ul", { className: "offers" });
    this.more = button(say("show-more"), () => this.extend(this.limit + MORE_ROWS));
    this.every = button(say("show-all"), () => this.extend(Infinity));
    const scroller = this.root.querySelector(".scroll");
    this.root.querySelector(".sideways").before(make("div", { className: "controls" }, ...fields));
    scroller.after(this.status, this.elsewhere, make("div", { className: "controls" }, this.more, this.every));
    addEventListener("beforeprint", () => {
      this.limitOnScreen = this.limit;
      this.show(Math.max(this.limit, SHOWN_AT_ONCE));
    });
    addEventListener("afterprint", () => this.show(this.limitOnScreen));
  }

  /** Paper gets the plain heading, since a browser leaves buttons out of a repeated header. */
  addSorting(header, column) {
    const [up, down] = [`${column + 1}`, `-${column + 1}`];
    header.firstChild.replaceWith(
      button(this.labels[column], () => {
        this.sort(this.sorted === up ? down : up);
        this.changed();
      }, "screen"),
      make("span", { className: "paper" }, this.labels[column]));
  }

  filterName(column) {
    return `only-${wordsOf(this.labels[column]).join("-")}${this.suffix}`;
  }

  /** The controls' values, under their names in the address. */
  choices() {
    const filters = [...this.filters].map(([column, choice]) => [this.filterName(column), choice.value]);
    return { [`search${this.suffix}`]: this.input?.value.trim(), ...Object.fromEntries(filters), [`sort${this.suffix}`]: this.sorted };
  }

  changed(step = true) {
    this.narrow();
    address.set({ ...this.choices(), at: this.root.id }, step);
  }

  restore() {
    const before = JSON.stringify(this.choices());
    const query = address.get(`search${this.suffix}`);
    if (this.input && this.input.value.trim() !== query) this.input.value = query;
    for (const [column, choice] of this.filters) {
      choice.value = address.get(this.filterName(column));
      if (choice.selectedIndex < 0) choice.value = "";
    }
    this.sort(address.get(`sort${this.suffix}`));
    if (JSON.stringify(this.choices()) !== before || !this.shown) this.narrow();
  }

  /** By the column of that number, counted from 1, and downwards if it is negative. */
  sort(sorted) {
    if (sorted === this.sorted) return;
    const [column, direction] = [Math.abs(sorted) - 1, Math.sign(sorted)];
    this.headers.forEach((header, at) => (header.ariaSort = at !== column ? null : direction > 0 ? "ascending" : "descending"));
    this.order = [...this.unsorted];
    this.sorted = this.headers[column] ? sorted : "";
    if (!this.sorted) return;
    const numeric = "numeric" in this.headers[column].dataset;
    const keys = this.keys[column] ?? (numeric ? this.texts(column).map(leadingNumber) : this.texts(column));
    const compare = this.keys[column] || numeric ? (a, b) => a - b : collator.compare;
    // Rows without a value go last, whichever the direction.
    this.order.sort((a, b) =>
      keys[a] === null || keys[b] === null
        ? (keys[a] === null) - (keys[b] === null) || a - b
        : direction * compare(keys[a], keys[b]) || a - b);
  }

  get search() {
    if (this.index) return this.index;
    const every = [...this.headers.keys()];
    const worded = every.filter((column) => !("numeric" in this.headers[column].dataset));
    const [names, ...others] = (worded.length ? worded : every).map((column) => this.texts(column));
    const entry = (name, row) => {
      const at = this.card?.positions.get(this.units[row]);
      const context = [name, ...others.map((texts) => texts[row])].join(" ");
      return { name, id: this.units[row], context, ...(at !== undefined && this.card.entry(at)) };
    };
    return (this.index = new Search(names.map(entry)));
  }

  narrow() {
    const query = this.input?.value.trim() ?? "";
    const found = query && new Set(this.search.find(query));
    const chosen = [...this.filters].filter(([, choice]) => choice.value);
    // Unless the reader has chosen an order, those that the query names in full come first.
    const named = query && !this.sorted ? this.search.exact(query).filter((row) => row >= this.pinned.length) : [];
    this.matches = [...new Set([...named, ...this.order])].filter((row) =>
      (!found || found.has(row)) && chosen.every(([column, choice]) => this.texts(column)[row] === choice.value));
    this.isFiltered = chosen.length > 0;
    this.isNarrowed = this.isFiltered || Boolean(query);
    this.isFilteredOut = this.isFiltered && Boolean(found?.size) && !this.matches.length;
    this.show(this.limit > SHOWN_AT_ONCE || query ? this.firstRows : this.limit);
    if (this.elsewhere && this.card && this.units.length) this.offerOthers(query);
  }

  /** The units that the report knows of, but which have no row here. */
  offerOthers(query) {
    const { card } = this;
    const here = (this.unitSet ??= new Set(this.units));
    const others = query ? card.search.best(query).filter((at) => !here.has(card.data.units[at])) : [];
    this.elsewhere.replaceChildren(...card.offers(others));
    if (others.length && !this.matches.length && !this.isFilteredOut) this.status.textContent = say("rows-elsewhere");
  }

  /** A namesake with no row here counts too, unless the reader's filters have settled it. */
  async chooseOnlyMatch() {
    const [card, query] = [await cards, this.input.value];
    if (!card) return this.rows[this.search.only(query)]?.querySelector("a")?.click();
    const only = this.isFiltered ? this.matches.length === 1 && this.units[this.matches[0]] : card.data.units[card.search.only(query)];
    if (only) chooseUnit(only, this.root.id);
  }

  /** The keyboard goes on from the first new row, since its button may be gone. */
  extend(limit) {
    const before = new Set(this.shown);
    this.show(limit);
    const row = this.rows[this.shown.find((at) => !before.has(at)) ?? this.shown.at(-1)];
    (row.querySelector("a") ?? Object.assign(row.cells[0], { tabIndex: -1 })).focus();
  }

  linked(at) {
    const [row, unit] = [this.rows[at], this.units[at]];
    if (unit && cards && !row.dataset.unit) {
      const cell = row.querySelector("th") ?? row.cells[0];
      row.dataset.unit = unit;
      cell.replaceChildren(unitLink(unit, ...cell.childNodes));
    }
    return row;
  }

  show(limit) {
    this.limit = limit;
    // A row in focus stays on show however far down it stands.
    const shown = (this.shown = this.matches.filter((row, place) => place < limit || this.rows[row].className));
    const rows = document.createDocumentFragment();
    [...this.pinned, ...shown].forEach((row) => rows.append(this.linked(row)));
    this.body.replaceChildren(rows);
    if (!this.status) return;
    const found = this.matches.length;
    const passage =
      this.isFilteredOut ? "rows-filtered-out"
      : !found ? "nothing-found"
      : shown.length < found ? (shown.length > limit ? "rows-first-and-focus" : "rows-first")
      : this.isNarrowed && "rows-matching";
    this.status.textContent = passage ? say(passage, { shown: count(limit), found: count(found), rows: count(this.unsorted.length) }) : "";
    this.every.hidden = found > SHOWN_AT_ONCE;
    this.more.hidden = !this.every.hidden && found - limit <= MORE_ROWS;
    this.more.parentNode.hidden = shown.length === found;
  }
}

const [, GROUP, , POINT] = new Intl.NumberFormat(LANGUAGE).formatToParts(12345.6).map(({ value }) => value);

function leadingNumber(text) {
  const match = text.replaceAll(GROUP, "").replaceAll(POINT, ".").replaceAll("−", "-").match(/-?\d*\.?\d+(e[-+]?\d+)?/);
  return match && Number(match[0]);
}

/** The keyboard's short way past the contents, the map and the table's own controls. */
function addSkipLink({ root }) {
  const link = make("a", { className: "skip", href: `#${root.id}` }, say("skip-to-table"));
  link.onclick = (event) => {
    event.preventDefault();
    (root.querySelector("tbody a") ?? root.querySelector("input"))?.focus();
  };
  const first = document.querySelector(".skip");
  if (first) first.after(link);
  else document.querySelector("main").prepend(link);
}

onReady(() => {
  const tables = all("[data-keys]").map((root, number) => new LiveTable(root, number));
  const main = tables.find(({ root }) => root.querySelector("tbody a") && !root.closest(".choice"));
  if (main) addSkipLink(main);
});
