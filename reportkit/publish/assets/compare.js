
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

const percent = (chance) =>
  chance > 0.99 ? "over 99%" : chance < 0.01 ? "under 1%" : `${Math.round(100 * chance)}%`;

/** A control that picks one of the names: a list of a few, or a search among many. */
function picker(names, id, onchange) {
  if (names.length <= LISTED_NAMES) {
    const collator = new Intl.Collator("en", { numeric: true });
    const options = names.map((name, value) => make("option", { value }, name));
    options.sort((a, b) => collator.compare(a.text, b.text));
    const list = make("select", { onchange }, make("option", { value: -1 }, "Choose"), ...options);
    return { control: list, extras: [], chosen: () => Number(list.value) };
  }
  const searched = names.map(folded);
  const suggestions = make("datalist", { id });
  const input = make("input", { type: "search", autocomplete: "off", placeholder: "Start typing a name" });
  const matches = () => {
    const words = folded(input.value).split(" ");
    return names.filter((_, unit) => words.every((word) => searched[unit].includes(word)));
  };
  input.setAttribute("list", id);
  input.oninput = () => {
    suggestions.replaceChildren(...matches().slice(0, SUGGESTIONS).map((value) => make("option", { value })));
    onchange();
  };
  const chosen = () => {
    const found = matches();
    return names.indexOf(found.length === 1 ? found[0] : input.value);
  };
  return { control: input, extras: [suggestions], chosen };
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
  const pickers = ["a", "b"].map((side) => picker(names, `names-${number}-${side}`, update));
  function update() {
    const [a, b] = pickers.map(({ chosen }) => chosen());
    if (a < 0 || b < 0 || a === b) {
      answer.textContent = "Choose two to see the chance that one is truly better than the other.";
      return;
    }
    const chance = chanceBetter(data, a, b);
    const about = data.chances || chance > 0.99 || chance < 0.01 ? "" : "about ";
    const verdict = Math.max(chance, 1 - chance) < 0.9 ? " The data cannot tell these two apart with confidence." : "";
    answer.replaceChildren(
      `The chance that ${names[a]} is better than ${names[b]} is ${about}`,
      make("strong", {}, percent(chance)), ".", verdict);
  }
  const fields = [field("Compare", pickers[0].control), field("with", pickers[1].control)];
  root.append(make("p", { className: "caption" }, "Which of two is better?"));
  root.append(make("div", { className: "controls" }, ...fields), ...pickers.flatMap(({ extras }) => extras), answer);
  update();
}

onReady(() => all(".compare").forEach(addComparison));
