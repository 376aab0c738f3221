
const LISTED_NAMES = 120;
const SUGGESTIONS = 30;

/** The normal distribution function, by Abramowitz and Stegun's formula 26.2.17. */
function normalChance(z) {
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = (Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI)) * series;
  return z > 0 ? 1 - tail : tail;
}

function chanceBetter(data, a, b) {
  if (data.chances) return data.chances[a][b];
  const [sharedA, sharedB] = [a, b].map((unit) => data.shared_sds?.[unit] ?? 0);
  const together = !data.groups || data.groups[a] === data.groups[b];
  const shared = together ? sharedA - sharedB : Math.hypot(sharedA, sharedB);
  const gap = data.means[a] - data.means[b];
  return gap === 0 ? 0.5 : normalChance(gap / Math.hypot(data.own_sds[a], data.own_sds[b], shared));
}

/** Never rounded across the chance that counts as `sure`, lest the words seem to disagree. */
function percent(chance, sure) {
  if (Math.max(chance, 1 - chance) > Math.max(0.99, sure)) return chance > 0.5 ? "over 99%" : "under 1%";
  const isSure = (share) => Math.max(share, 1 - share) >= sure - 1e-9;
  const decimals = [0, 1, 2].find((places) => isSure((100 * chance).toFixed(places) / 100) === isSure(chance));
  return `${(100 * chance).toFixed(decimals ?? 3)}%`;
}

/** Without a group in brackets: "Lake (Ohio)" is "Lake". */
const bareName = (name) => name.replace(/ \([^()]*\)$/, "");

/** A control that picks one of the names: a list of a few, or a search among many. */
function picker(names, search, id, onchange) {
  if (names.length <= LISTED_NAMES) {
    const options = names.map((name) => new Option(name, name)).sort((a, b) => collator.compare(a.text, b.text));
    const list = make("select", { onchange }, new Option("Choose", ""), ...options);
    list.setAttribute("autocomplete", "off");
    return { control: list, extras: [] };
  }
  const suggestions = make("datalist", { id });
  const input = make("input", { type: "search", autocomplete: "off", placeholder: "Start typing a name" });
  input.setAttribute("list", id);
  input.oninput = () => {
    suggestions.replaceChildren(...search().best(input.value).slice(0, SUGGESTIONS).map((at) => make("option", { value: names[at] })));
    onchange();
  };
  return { control: input, extras: [suggestions] };
}

/** Namesakes get a number, so that each can be chosen. */
function distinct(names) {
  const seen = new Map();
  return names.map((name) => {
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return seen.get(name) > 1 ? `${name} (${seen.get(name)})` : name;
  });
}

function addComparison(root, number) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const names = distinct(data.names);
  const answer = make("output");
  const keys = ["compare", "with"].map((key) => (number ? `${key}-${number + 1}` : key));
  let index;
  const search = () => (index ??= new Search(names.map(bareName), names.map((name) => name.slice(bareName(name).length)), data.units));
  const pickers = keys.map((key, side) => picker(names, search, `names-${key}`, () => {
    address.set({ [key]: pickers[side].control.value }, false);
    update();
  }));
  function update() {
    const typed = pickers.map(({ control }) => control.value);
    const [a, b] = typed.map((text) => (names.includes(text) ? names.indexOf(text) : text ? search().only(text) : undefined));
    if (a === undefined || b === undefined || a === b) {
      const unclear = typed.find((text, side) => text.trim() && [a, b][side] === undefined);
      answer.textContent =
        !unclear ? "Choose two to see the chance that one is truly better than the other."
        : search().find(unclear).length ? `More than one matches “${unclear}”. Type more, or choose from the list.` : NOTHING_FOUND;
      return;
    }
    const chance = chanceBetter(data, a, b);
    const about = data.chances || chance > 0.99 || chance < 0.01 ? "" : "about ";
    // As the table's intervals do, this leaves half of what the level does not cover at each end.
    const sure = (1 + data.level) / 2;
    const [level, needed] = [data.level, sure].map((share) => `${Number((100 * share).toFixed(2))}%`);
    const verdict =
      Math.max(chance, 1 - chance) >= sure ? `At this report's ${level} level, ${names[chance > 0.5 ? a : b]} is clearly the better.`
      : `At this report's ${level} level, the data cannot tell these two apart: that takes a chance of ${needed} either way.`;
    answer.replaceChildren(
      `The chance that ${names[a]} is better than ${names[b]} is ${about}`,
      make("strong", {}, percent(chance, sure)), `. ${verdict}`);
  }
  const fields = [field("Compare", pickers[0].control), field("with", pickers[1].control)];
  root.append(make("p", { className: "caption" }, "Which of two is better?"));
  root.append(make("div", { className: "controls" }, ...fields), ...pickers.flatMap(({ extras }) => extras), answer);
  address.follow(() => {
    pickers.forEach(({ control }, side) => (control.value = address.get(keys[side])));
    update();
  });
  if (keys.some((key) => address.get(key))) openAt(root);
}

onReady(() => all(".compare").forEach(addComparison));
