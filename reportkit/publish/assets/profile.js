
const SPINE_WIDTH = 200, TREND_FROM = 225, TREND_WIDTH = 70, SPINE_HEIGHT = 26;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

/** A unit's spine chart, for its card. The words beside each drawing say all that it does. */
function profileOf(profile, id) {
  const rows = [...profile.units.keys()].filter((row) => profile.units[row] === id);
  if (!rows.length) return null;
  const items = rows.map((row) => {
    const at = profile.indicator[row], status = profile.statuses[row];
    return make("li", {},
      make("div", {}, make("strong", {}, profile.indicators[at]), " ", make("span", { style: `background:${profile.shades[status] || "none"}` }, status)),
      spineOf(profile.bands[at], profile.places[row], profile.trends[row]),
      noteOf(profile.details[row]));
  });
  const ends = make("p", { className: "note ends", ariaHidden: true }, make("span", {}, "← Worse"), make("span", {}, "Better →"));
  return make("section", { className: "profile" }, make("h3", {}, profile.caption), ends, make("ul", {}, ...items), ...profile.notes.map(noteOf));
}

function spineOf([worst, lower, upper, best], place, trend) {
  const x = (share) => 5 + (share * SPINE_WIDTH) / 100, middle = SPINE_HEIGHT / 2;
  const run = (kind, from, to) => shape("path", { class: kind, d: `M${x(from)} ${middle}H${x(to)}` });
  const parts = [run("range", worst, best), run("half", lower, upper), shape("path", { class: "line", d: `M${x(50)} 1V${SPINE_HEIGHT - 1}` })];
  if (place.length) parts.push(run("line", place[0], place[2]), shape("circle", { cx: x(place[1]), cy: middle, r: 4 }));
  trend.forEach((heights, series) => {
    const steps = heights.map((height, period) => {
      const point = `${TREND_FROM + (period * TREND_WIDTH) / (heights.length - 1)} ${SPINE_HEIGHT - 3 - (height * (SPINE_HEIGHT - 6)) / 100}`;
      return height === null ? "" : `${(heights[period - 1] ?? null) === null ? "M" : "L"}${point}h0`;
    });
    parts.push(shape("path", { class: series ? "benchmark" : "trend", d: steps.join("") }));
  });
  return shape("svg", { viewBox: `0 0 ${TREND_FROM + TREND_WIDTH + 5} ${SPINE_HEIGHT}`, "aria-hidden": true }, ...parts);
}
