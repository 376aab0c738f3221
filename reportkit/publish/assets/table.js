
const SEARCHED_FROM_ROWS = 16;
const MORE_ROWS = 200;
const SHOWN_AT_ONCE = 5000;

const collator = new Intl.Collator("en", { numeric: true });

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
    this.firstRows = this.limit = this.body.rows.length;
    this.order = this.matches = [...this.rows.keys()];
    this.columns = [];
    this.filters = new Map();
    this.sorted = "";
    root.querySelector(".rest")?.remove();
    this.headers.forEach((header, column) => "fixed" in header.dataset || this.addSorting(header, column));
    if (this.rows.length >= SEARCHED_FROM_ROWS) this.addControls();
    this.body.addEventListener("click", (event) => {
      const unit = event.target.closest("tr")?.dataset.unit;
      if (unit && !event.target.closest("a") && getSelection().isCollapsed) chooseUnit(unit);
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
    whenIdle(() => this.search);
    // Back undoes a whole search, not each letter of it.
    this.input.oninput = () => this.changed(!address.get(`search${this.suffix}`));
    this.input.addEventListener("keydown", (event) => event.key === "Enter" && this.chooseOnlyMatch());
    const fields = [field("Search this table", this.input)];
    this.headers.forEach((header, column) => {
      if (!("filter" in header.dataset)) return;
      const options = [...new Set(this.texts(column))].filter(Boolean).sort(collator.compare).map((value) => new Option(value, value));
      const choice = make("select", { onchange: () => this.changed() }, new Option("All", ""), ...options);
      choice.setAttribute("autocomplete", "off");
      this.filters.set(column, choice);
      fields.push(field(this.labels[column], choice));
    });
    this.status = make("p", { className: "note", role: "status" });
    this.elsewhere = make("ul", { className: "offers" });
    this.more = button("Show more", () => this.extend(this.limit + MORE_ROWS));
    this.every = button("Show all", () => this.extend(Infinity));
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
    address.set(this.choices(), step);
  }

  restore() {
    const before = JSON.stringify(this.choices());
    if (this.input) this.input.value = address.get(`search${this.suffix}`);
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
    this.order = [...this.rows.keys()];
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
    const contexts = names.map((_, row) => others.map((texts) => texts[row]).join(" "));
    return (this.index = new Search(names, contexts, this.units));
  }

  narrow() {
    const query = this.input?.value.trim() ?? "";
    const found = query && new Set(this.search.find(query));
    const chosen = [...this.filters].filter(([, choice]) => choice.value);
    this.matches = this.order.filter((row) =>
      (!found || found.has(row)) && chosen.every(([column, choice]) => this.texts(column)[row] === choice.value));
    this.asked = [query && `“${query}”`, ...chosen.map(([column, choice]) => `${this.labels[column]}: ${choice.value}`)].filter(Boolean);
    this.isFilteredOut = Boolean(found?.size) && !this.matches.length;
    this.show(this.limit > SHOWN_AT_ONCE || query ? this.firstRows : this.limit);
    if (this.elsewhere && this.units.length) this.offerOthers(query);
  }

  /** The units that the report knows of, but which have no row here. */
  async offerOthers(query) {
    const card = await cards;
    const here = (this.unitSet ??= new Set(this.units));
    const others = card && query ? card.search.best(query).filter((at) => !here.has(card.data.units[at])) : [];
    this.elsewhere.replaceChildren(...(card?.offers(others) ?? []));
    if (others.length && !this.matches.length && !this.isFilteredOut) this.status.textContent = "No row matches, but the report knows of these:";
  }

  async chooseOnlyMatch() {
    const card = await cards;
    const only = this.matches.length === 1 ? this.units[this.matches[0]] : card?.data.units[card.search.only(this.input.value)];
    if (card && only) chooseUnit(only);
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
    if (unit && !row.dataset.unit) {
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
    shown.forEach((row) => rows.append(this.linked(row)));
    this.body.replaceChildren(rows);
    if (!this.status) return;
    const found = this.matches.length;
    const matching = this.asked.length ? ` that match ${this.asked.join(" and ")}, out of ${count(this.rows.length)}` : "";
    const extra = shown.length > limit ? ", and those in focus" : "";
    this.status.textContent =
      this.isFilteredOut ? "No row matches under these filters. Set them to All."
      : !found ? NOTHING_FOUND
      : shown.length < found ? `Showing the first ${count(limit)} of ${count(found)} rows${matching}${extra}.`
      : matching ? `Showing ${count(found)} of ${count(this.rows.length)} rows, for ${this.asked.join(" and ")}.` : "";
    this.every.hidden = found > SHOWN_AT_ONCE;
    this.more.hidden = !this.every.hidden && found - limit <= MORE_ROWS;
    this.more.parentNode.hidden = shown.length === found;
  }
}

function leadingNumber(text) {
  const match = text.replaceAll(",", "").replaceAll("−", "-").match(/-?\d*\.?\d+(e[-+]?\d+)?/);
  return match && Number(match[0]);
}

onReady(() => all("[data-keys]").forEach((root, number) => new LiveTable(root, number)));
