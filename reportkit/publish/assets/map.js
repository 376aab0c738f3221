
/* Maps. The table is the way in by keyboard, so a map's areas take no focus. */

const SYMBOL_PIXELS = 11;
const MOST_ZOOM = 400;

function draw(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Left, top, right and bottom, from a path of the form "M x y l dx dy ... z". It needs no layout. */
function boundsOfPath(path) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of path.split("M")) {
    const steps = (ring.match(/-?\d+/g) ?? []).map(Number);
    for (let at = 0, x = 0, y = 0; at < steps.length; at += 2) {
      x += steps[at];
      y += steps[at + 1];
      box[0] = Math.min(box[0], x);
      box[1] = Math.min(box[1], y);
      box[2] = Math.max(box[2], x);
      box[3] = Math.max(box[3], y);
    }
  }
  return box;
}

class AreaMap {
  /** `name` is its name in the address, which holds all that the reader has done to it. */
  constructor(figure, data, texts, name) {
    Object.assign(this, { figure, data, texts, name, seen: [] });
    const [doubtful, crossed] = [new Set(data.doubtful), new Set(data.crossed)];
    this.areas = data.paths.map((path, at) => ({
      path: texts[path],
      name: texts[data.names[at]],
      unit: texts[data.units[at]],
      id: texts[data.units[at]] ?? data.others[at - data.units.length],
      group: texts[data.groups[at]],
      detail: texts[data.details[at]],
      category: data.categories[data.category[at]],
      doubtful: doubtful.has(at),
      crossed: crossed.has(at),
    }));
    this.byUnit = new Map(this.areas.map((area) => [area.id, area]));
    const [left, top, width, height] = data.frame;
    this.home = this.view = { x: left + width / 2, y: top + height / 2, zoom: 1 };
    this.still = figure.querySelector(".drawing");
    this.svg = draw("svg", { role: "img", "aria-label": this.still.querySelector("img").alt });
    this.svg.style.aspectRatio = Math.min(Math.max(width / height, 0.8), 2);
    this.tip = make("div", { className: "map-tip", hidden: true });
    this.status = make("p", { className: "note map-status" });
    this.box = make("div", { className: "map screen" }, this.controls(), this.svg, this.key(), this.status, this.tip);
    this.still.before(this.box);
    address.follow(() => this.restore());
    if (address.get(name) && !figure.closest(".away")) openAt(figure);
    revealers.set(figure.id, () => this.reveal());
    // Thousands of shapes are drawn only once the reader comes near them.
    const near = new IntersectionObserver((seen) => {
      if (!seen.some((entry) => entry.isIntersecting)) return;
      near.disconnect();
      this.build();
    }, { rootMargin: "600px" });
    near.observe(this.box);
  }

  build() {
    if (this.shapes) return;
    const name = `hatch-${this.figure.id}`;
    this.hatches = this.data.categories.map(({ shade, ink }, at) =>
      draw("pattern", { id: `${name}-${at}`, width: 5, height: 5, patternUnits: "userSpaceOnUse" },
        draw("rect", { width: 5, height: 5, fill: shade }), draw("rect", { width: 0.7, height: 5, fill: ink })));
    this.shapes = draw("g", { class: "areas" });
    this.byShape = new Map();
    for (const [at, area] of this.areas.entries()) {
      area.box ??= boundsOfPath(area.path);
      area.shape = draw("path", { d: area.path });
      if (area.unit !== undefined) {
        const fill = area.doubtful ? `url(#${name}-${this.data.category[at]})` : area.category?.shade;
        area.shape.setAttribute("fill", fill ?? "#ececec");
      }
      area.shape.dataset[area.unit === undefined ? "other" : "unit"] = area.id;
      this.byShape.set(area.shape, area);
    }
    // The largest lie underneath, so that none hides an enclave.
    const size = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    for (const area of [...this.areas].sort((a, b) => size(b) - size(a))) this.shapes.append(area.shape);
    this.marks = Object.fromEntries(["in-focus", "pointed", "halo", "chosen"].map((kind) => [kind, draw("path", { class: kind })]));
    this.mark("in-focus", ...this.data.highlight.map((at) => this.areas[at]));
    this.symbols = draw("g");
    const borders = draw("path", { d: this.data.borders.map((at) => this.texts[at]).join(""), "stroke-width": 0.9 });
    this.svg.append(draw("defs", {}, ...this.hatches), this.shapes, draw("g", { class: "marks" }, borders, ...Object.values(this.marks)), this.symbols);
    this.listen();
    this.paint();
    new ResizeObserver(() => this.show(this.view)).observe(this.svg);
  }

  controls() {
    const zoomBy = (factor) => () => this.save({ ...this.view, zoom: this.view.zoom * factor });
    this.zoomOut = Object.assign(button("−", zoomBy(0.5)), { ariaLabel: say("zoom-out") });
    const parts = [Object.assign(button("+", zoomBy(2)), { ariaLabel: say("zoom-in") }), this.zoomOut, button(say("whole-map"), () => this.save(this.home))];
    const groups = [...new Set(this.areas.map((area) => area.group).filter(Boolean))].sort(collator.compare);
    const onchange = () => this.save(this.viewOfGroup(this.select.value), { [`${this.name}-group`]: this.select.value });
    this.select = make("select", { onchange }, new Option(say("all"), ""), ...groups.map((group) => new Option(group, group)));
    if (groups.length > 1) parts.unshift(field(say("zoom-to", { group: this.data.group_label }), this.select));
    return make("div", { className: "controls" }, ...parts);
  }

  /** Choosing a category shows it alone, which needs no eye for colour however small the areas. */
  key() {
    const swatch = (background, color = "", symbol = "") => {
      const patch = make("i", { ariaHidden: "true" });
      Object.assign(patch.style, { background, color });
      patch.dataset.symbol = symbol;
      return patch;
    };
    this.toggles = this.data.categories.map((category) => {
      const toggle = button(category.label, () => this.save(this.view, { [`${this.name}-shade`]: this.only === category ? "" : category.label }), "");
      toggle.prepend(swatch(category.shade, category.ink, category.symbol));
      toggle.ariaPressed = "false";
      return toggle;
    });
    const entries = this.toggles.map((toggle) => [toggle]);
    if (this.data.doubtful.length) entries.push([swatch("repeating-linear-gradient(135deg, #222 0 1px, #fff 1px 5px)"), this.data.doubt]);
    if (this.data.crossed.length) entries.push([swatch("#fff", "", "✕"), say("no-own-data")]);
    if (this.data.others.length) entries.push([swatch("#fff"), say("not-included")]);
    return make("ul", { className: "map-key" }, ...entries.map((entry) => make("li", {}, ...entry)));
  }

  listen() {
    let press = null;
    const areaAt = (event) => this.byShape.get(event.target);
    this.svg.addEventListener("pointerdown", (event) => (press = { x: event.clientX, y: event.clientY, view: this.view }));
    this.svg.addEventListener("pointermove", (event) => {
      if (press && event.buttons && this.view.zoom > 1) {
        const [dx, dy] = [event.clientX - press.x, event.clientY - press.y];
        press.dragged ||= Math.hypot(dx, dy) > 6;
        if (press.dragged) {
          this.point(null);
          return this.show({ ...press.view, x: press.view.x - dx * this.pixel, y: press.view.y - dy * this.pixel });
        }
      }
      if (event.pointerType !== "touch") this.point(areaAt(event), event);
    });
    this.svg.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.point(null));
    for (const end of ["pointerup", "pointerleave"]) this.svg.addEventListener(end, () => press?.dragged && this.view !== this.saved && this.save(this.view));
    this.svg.addEventListener("click", async (event) => {
      if (press?.dragged) return;
      const area = areaAt(event);
      this.point(area, event);
      this.tell(area);
      // A unit that was left out has a card too. A batch's reports have none.
      if (!(await cards)?.positions.has(area?.id)) return;
      chooseUnit(area.id, this.figure.id);
    });
    addEventListener("keydown", (event) => event.key === "Escape" && this.point(null));
  }

  words(area) {
    const title = area.group && !area.name.includes(area.group) ? `${area.name}, ${area.group}` : area.name;
    const said = [area.category && `${area.category.label}.`, area.detail ?? `${say("not-included")}.`];
    return [make("strong", {}, title), " ", said.filter(Boolean).join(" ")];
  }

  tell(area) {
    const hints = this.toggles.length > 1 ? [say("map-hint"), " ", say("map-key-hint")] : [say("map-hint")];
    this.status.replaceChildren(...(area ? this.words(area) : hints));
  }

  point(area, event) {
    this.mark("pointed", (this.pointed = area));
    this.tip.hidden = !area;
    if (!area) return;
    this.tip.replaceChildren(...this.words(area));
    const frame = this.box.getBoundingClientRect();
    const left = Math.min(event.clientX - frame.left - this.tip.offsetWidth / 2, frame.width - this.tip.offsetWidth);
    this.tip.style.left = `${Math.max(left, 0)}px`;
    this.tip.style.top = `${event.clientY - frame.top - this.tip.offsetHeight - 14}px`;
  }

  mark(kind, ...areas) {
    this.marks[kind].setAttribute("d", areas.map((area) => area?.path ?? "").join(""));
  }

  /** Without a view of its own in the address, it shows the chosen unit, or else the chosen group. */
  restore() {
    const state = [this.name, `${this.name}-group`, `${this.name}-shade`, "unit"].map((name) => address.get(name));
    if (String(state) === this.state) return;
    this.state = String(state);
    const [view, group, shade, unit] = state;
    const [x, y, zoom] = view.split("_").map(Number);
    this.chosen = this.byUnit.get(unit);
    if (this.shapes && this.chosen !== this.pointed) this.point(null);
    this.only = this.data.categories.find(({ label }) => label === shade);
    this.select.value = this.areas.some((area) => area.group === group) ? group : "";
    this.view = [x, y, zoom].every(Number.isFinite) ? { x, y, zoom } : this.chosen ? this.around([this.chosen], 7) : this.viewOfGroup(this.select.value);
    this.tell(this.chosen);
    this.paint();
  }

  save(view, changes = {}) {
    const whole = view.zoom > 1 ? {} : { [`${this.name}-group`]: "" };
    address.set({ ...this.written(view, address.get("unit")), ...whole, ...changes, at: this.figure.id }, false);
  }

  written({ x, y, zoom }, unit) {
    const view = [Math.round(x), Math.round(y), Number(Math.min(Math.max(zoom, 1), MOST_ZOOM).toFixed(2))];
    return { [this.name]: zoom > 1 || unit ? view.join("_") : "" };
  }

  /** The view stays as it is when a card closes, or opens from this map. Otherwise it goes to the unit. */
  viewOnChoosing(unit, at) {
    const stays = !this.byUnit.has(unit) || at === this.figure.id;
    return stays ? this.written(this.view, this.byUnit.has(unit)) : { [this.name]: "", [`${this.name}-group`]: "" };
  }

  viewOfGroup(group) {
    return group ? this.around(this.areas.filter((area) => area.group === group), 1.1) : this.home;
  }

  around(areas, margin) {
    const boxes = areas.map((area) => (area.box ??= boundsOfPath(area.path)));
    const edge = (side, pick) => boxes.reduce((most, box) => pick(most, box[side]), boxes[0][side]);
    const [left, top, right, bottom] = [edge(0, Math.min), edge(1, Math.min), edge(2, Math.max), edge(3, Math.max)];
    const [width, height] = this.data.frame.slice(2);
    return { x: (left + right) / 2, y: (top + bottom) / 2, zoom: Math.min(width / (right - left), height / (bottom - top)) / margin };
  }

  /** Other groups' areas recede, so that the reader can see where the chosen one ends. */
  paint() {
    if (!this.shapes) return;
    const group = this.select.value;
    this.mark("halo", this.chosen);
    this.mark("chosen", this.chosen);
    this.toggles.forEach((toggle, at) => (toggle.ariaPressed = this.data.categories[at] === this.only));
    for (const area of this.areas) {
      area.shape.classList.toggle("faded", Boolean(this.only) && area.category !== this.only);
      area.shape.classList.toggle("elsewhere", Boolean(group) && area.group !== group);
    }
    this.show(this.view);
    this.saved = this.view;
  }

  /** Brings the chosen area, with as much of the map as fits, clear of the card. */
  reveal() {
    this.build();
    const wanted = this.chosen?.shape ?? this.svg;
    if (!isInView(wanted)) scrollToMiddle(wanted, this.svg);
  }

  /** The length on the map of one pixel, when a box of this size just fits. */
  pixelFor(width, height) {
    return Math.max(width / (this.svg.clientWidth || 1), height / (this.svg.clientHeight || 1));
  }

  show(view) {
    if (!this.shapes || !this.svg.clientWidth) return;
    const zoom = Math.min(Math.max(view.zoom, 1), MOST_ZOOM);
    const [width, height] = this.data.frame.slice(2);
    const within = (value, middle, reach) => (zoom > 1 ? Math.min(Math.max(value, middle - reach), middle + reach) : middle);
    const [x, y] = [within(view.x, this.home.x, width / 2), within(view.y, this.home.y, height / 2)];
    this.view = { x, y, zoom };
    this.pixel = this.pixelFor(width, height) / zoom;
    const [across, down] = [this.svg.clientWidth * this.pixel, this.svg.clientHeight * this.pixel];
    this.svg.setAttribute("viewBox", [x - across / 2, y - down / 2, across, down].join(" "));
    this.seen = this.areas.filter(({ box }) => box[2] > x - across / 2 && box[0] < x + across / 2 && box[3] > y - down / 2 && box[1] < y + down / 2);
    const crowded = (this.crowded = this.seen.length > (this.svg.clientWidth * this.svg.clientHeight) / 500);
    this.shapes.setAttribute("stroke-width", crowded ? 0.15 : 0.6);
    for (const hatch of this.hatches) hatch.setAttribute("patternTransform", `rotate(45) scale(${this.pixel * (crowded ? 0.6 : 1)})`);
    this.box.classList.toggle("zoomed", zoom > 1);
    this.zoomOut.ariaDisabled = zoom === 1;
    this.label();
  }

  /** Each area's symbol, and its name too, wherever there is room for them. */
  label() {
    const size = SYMBOL_PIXELS * this.pixel;
    const texts = [];
    for (const area of this.seen) {
      if (area.unit === undefined || (this.crowded && !area.crossed) || area.shape.matches(".faded, .elsewhere")) continue;
      const symbol = area.crossed ? "✕" : (area.category?.symbol ?? "");
      const { x, y, room } = (area.middle ??= this.middleOf(area));
      const named = room > size * Math.max(area.name.length * 0.29, 1.4);
      const lines = [named && area.name, room > size * 0.3 && symbol].filter(Boolean);
      const look = { fill: area.category?.ink ?? "#222", stroke: area.category?.shade ?? "#ececec", "stroke-width": 3 };
      for (const [at, line] of lines.entries()) {
        const place = `translate(${x} ${y + (at - (lines.length - 1) / 2) * size * 1.15}) scale(${this.pixel})`;
        texts.push(draw("text", { transform: place, "font-size": SYMBOL_PIXELS, ...look }, line));
      }
    }
    this.symbols.replaceChildren(...texts);
  }

  /** Of a grid of points, the one inside the area that is furthest from any outside it. */
  middleOf({ box: [left, top, right, bottom], shape }) {
    const [inside, outside] = [[], []];
    for (let at = 0; at < 81; at++) {
      const [column, row] = [at % 9, Math.floor(at / 9)];
      const point = { x: left + ((right - left) * column) / 8, y: top + ((bottom - top) * row) / 8 };
      (column % 8 && row % 8 && shape.isPointInFill(new DOMPoint(point.x, point.y)) ? inside : outside).push(point);
    }
    const roomy = inside.map(({ x, y }) => ({ x, y, room: Math.min(...outside.map((other) => Math.hypot(other.x - x, other.y - y))) }));
    return roomy.reduce((best, point) => (point.room > best.room ? point : best), { x: left, y: top, room: 0 });
  }
}

const areaMaps = [];
const mapsOnShow = () => areaMaps.filter(({ figure }) => !figure.closest(".away"));

onReady(() => {
  const { texts, maps } = JSON.parse(document.getElementById("map-data")?.textContent ?? '{"maps":{}}');
  for (const [name, data] of Object.entries(maps)) {
    const figure = document.getElementById(`figure-${name}`);
    if (!figure) continue;
    // The indicators' maps share a name, so the view stays when the reader turns from one to another.
    const isFirst = !areaMaps.length || figure.closest(".choice");
    areaMaps.push(new AreaMap(figure, data, texts, isFirst ? "map" : `map-${areaMaps.length + 1}`));
  }
});
