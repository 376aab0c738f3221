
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

const percent = (share, most, fewest = 0) =>
  new Intl.NumberFormat(LANGUAGE, { style: "percent", minimumFractionDigits: fewest, maximumFractionDigits: most }).format(share);

/** The passage, and its figure: never rounded across the chance that counts as `sure`, lest the words seem to disagree. */
function inWords(chance, sure, isExact) {
  if (Math.max(chance, 1 - chance) > Math.max(0.99, sure)) return chance > 0.5 ? ["chance-over", percent(0.99, 0)] : ["chance-under", percent(0.01, 0)];
  const isSure = (share) => Math.max(share, 1 - share) >= sure - 1e-9;
  const decimals = [0, 1, 2].find((places) => isSure((100 * chance).toFixed(places) / 100) === isSure(chance)) ?? 3;
  return [isExact ? "chance-is" : "chance-about", percent((100 * chance).toFixed(decimals) / 100, decimals, decimals)];
}

/** A control that picks one of the names: a list of a few, or a search among many. */
function picker(names, search, id, onchange) {
  if (names.length <= LISTED_NAMES) {
    const options = names.map((name) => new Option(name, name)).sort((a, b) => collator.compare(a.text, b.text));
    const list = make("select", { onchange }, new Option(say("compare-choose"), ""), ...options);
    list.setAttribute("autocomplete", "off");
    return { control: list, extras: [] };
  }
  const suggestions = make("datalist", { id });
  const input = make("input", { type: "search", autocomplete: "off", placeholder: say("compare-type") });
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
  root.id = keys[0];
  let index;
  const search = () => (index ??= new Search(names.map((name, at) => ({ name, group: name.match(/ \(([^()]*)\)$/)?.[1], id: data.units[at] }))));
  const pickers = keys.map((key, side) => picker(names, search, `names-${key}`, () =>
    address.set({ [key]: pickers[side].control.value, at: root.id }, false)));
  function update() {
    const typed = pickers.map(({ control }) => control.value);
    const [a, b] = typed.map((text) => (names.includes(text) ? names.indexOf(text) : text ? search().only(text) : undefined));
    if (a === undefined || b === undefined || a === b) {
      const unclear = typed.find((text, side) => text.trim() && [a, b][side] === undefined);
      answer.textContent =
        say(!unclear ? "compare-prompt" : search().find(unclear).length ? "compare-ambiguous" : "nothing-found", { typed: unclear });
      return;
    }
    const chance = chanceBetter(data, a, b);
    // As the table's intervals do, this leaves half of what the level does not cover at each end.
    const sure = (1 + data.level) / 2;
    const [passage, figure] = inWords(chance, sure, Boolean(data.chances));
    const verdict = say(Math.max(chance, 1 - chance) >= sure ? "compare-clear" : "compare-unclear",
      { level: percent(data.level, 2), needed: percent(sure, 2), name: names[chance > 0.5 ? a : b] });
    answer.replaceChildren(...pieces(passage, { first: names[a], second: names[b], chance: make("strong", {}, figure) }), " ", verdict);
  }
  const fields = [field(say("compare-first"), pickers[0].control), field(say("compare-second"), pickers[1].control)];
  root.append(make("p", { className: "caption" }, say("compare-question")));
  root.append(make("div", { className: "controls" }, ...fields), ...pickers.flatMap(({ extras }) => extras), answer);
  address.follow(() => {
    pickers.forEach(({ control }, side) => (control.value = address.get(keys[side])));
    update();
  });
  if (keys.some((key) => address.get(key))) openAt(root);
}

onReady(() => all(".compare").forEach(addComparison));
