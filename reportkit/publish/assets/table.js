
const SEARCHED_FROM_ROWS = 16;
const MORE_ROWS = 200;
const SHOWN_AT_ONCE = 5000;

/** Search, filter and sort. Only the rows on show are in the page, so its size hardly matters. */
class LiveTable {
  constructor(root) {
    this.root = root;
    this.keys = JSON.parse(root.dataset.keys);
    this.headers = all("thead th", root);
    this.rows = all("tbody tr", root);
    this.body = root.querySelector("tbody");
    this.firstRows = this.limit = this.body.rows.length;
    this.order = this.matches = this.rows.map((_, row) => row);
    this.columns = [];
    this.filters = new Map();
    root.querySelector(".rest")?.remove();
    this.headers.forEach((header, column) => "fixed" in header.dataset || this.addSorting(header, column));
    if (this.rows.length >= SEARCHED_FROM_ROWS) this.addControls();
  }

  texts(column) {
    return (this.columns[column] ??= this.rows.map((row) => row.cells[column].textContent.trim()));
  }

  addControls() {
    this.search = make("input", { type: "search", autocomplete: "off", oninput: () => this.narrow() });
    const fields = [field("Search this table", this.search)];
    this.headers.forEach((header, column) => {
      if (!("filter" in header.dataset)) return;
      const values = [...new Set(this.texts(column))].sort(new Intl.Collator("en", { numeric: true }).compare);
      const options = values.map((value) => make("option", { value }, value));
      const choice = make("select", { onchange: () => this.narrow() }, make("option", {}, "All"), ...options);
      this.filters.set(column, choice);
      fields.push(field(header.firstChild.textContent, choice));
    });
    this.status = make("p", { className: "note", role: "status" });
    this.more = button("Show more", () => this.show(this.limit + MORE_ROWS));
    this.every = button("Show all", () => this.show(Infinity));
    const scroller = this.root.querySelector(".scroll");
    scroller.before(make("div", { className: "controls" }, ...fields));
    scroller.after(this.status, make("div", { className: "controls" }, this.more, this.every));
    addEventListener("beforeprint", () => {
      this.limitOnScreen = this.limit;
      this.show(Math.max(this.limit, SHOWN_AT_ONCE));
    });
    addEventListener("afterprint", () => this.show(this.limitOnScreen));
    this.show(this.limit);
  }

  addSorting(header, column) {
    const label = header.firstChild;
    label.replaceWith(button(label.textContent, () => {
      const direction = header.ariaSort === "ascending" ? -1 : 1;
      this.headers.forEach((other) => (other.ariaSort = null));
      header.ariaSort = direction > 0 ? "ascending" : "descending";
      this.sort(column, direction);
    }, ""));
  }

  sort(column, direction) {
    const numeric = "numeric" in this.headers[column].dataset;
    const keys = this.keys[column] ?? (numeric ? this.texts(column).map(leadingNumber) : this.texts(column));
    const compare = this.keys[column] || numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    // Rows without a value go last, whichever the direction.
    this.order.sort((a, b) =>
      keys[a] === null || keys[b] === null
        ? (keys[a] === null) - (keys[b] === null) || a - b
        : direction * compare(keys[a], keys[b]) || a - b);
    this.narrow();
  }

  narrow() {
    const words = folded(this.search?.value ?? "").split(" ").filter(Boolean);
    const chosen = [...this.filters].filter(([, choice]) => choice.selectedIndex > 0);
    if (words.length) this.searched ??= this.searchedTexts();
    this.matches = this.order.filter((row) =>
      words.every((word) => this.searched[row].includes(word)) &&
      chosen.every(([column, choice]) => this.texts(column)[row] === choice.value));
    this.show(this.limit > SHOWN_AT_ONCE || words.length ? this.firstRows : this.limit);
  }

  searchedTexts() {
    const every = this.headers.map((_, column) => column);
    const worded = every.filter((column) => !("numeric" in this.headers[column].dataset));
    const columns = (worded.length ? worded : every).map((column) => this.texts(column));
    return this.rows.map((_, row) => folded(columns.map((texts) => texts[row]).join(" ")));
  }

  show(limit) {
    this.limit = limit;
    // A row in focus stays on show however far down it stands.
    const shown = this.matches.filter((row, place) => place < limit || this.rows[row].className);
    const rows = document.createDocumentFragment();
    shown.forEach((row) => rows.append(this.rows[row]));
    this.body.replaceChildren(rows);
    if (!this.status) return;
    const found = this.matches.length;
    const matching = found < this.rows.length ? ` that match, out of ${count(this.rows.length)}` : "";
    const extra = shown.length > limit ? ", and those in focus" : "";
    this.status.textContent =
      !found ? "No row matches. Check the spelling, or try part of the name."
      : shown.length < found ? `Showing the first ${count(limit)} of ${count(found)} rows${matching}${extra}.`
      : matching ? `Showing ${count(found)} of ${count(this.rows.length)} rows.` : "";
    this.every.hidden = found > SHOWN_AT_ONCE;
    this.more.hidden = !this.every.hidden && found - limit <= MORE_ROWS;
    this.more.parentNode.hidden = shown.length === found;
  }
}

function leadingNumber(text) {
  const match = text.replaceAll(",", "").replaceAll("−", "-").match(/-?\d*\.?\d+(e[-+]?\d+)?/);
  return match && Number(match[0]);
}

onReady(() => all("[data-keys]").forEach((root) => new LiveTable(root)));
