
const SHORT_FORMS = { st: "saint", ste: "sainte", mt: "mount", ft: "fort", ctr: "center", centre: "center" };
const KINDS_OF_PLACE = ["county", "parish", "borough", "city", "district", "council", "the", "of", "and"];

/** Text as a search compares it: "Doña Ana" is found by "dona", and "St. Mary's" by "st marys". */
const wordsOf = (text) =>
  text.normalize("NFKD").replace(/[\p{M}'’]/gu, "").replaceAll("&", " and ").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const spelt = (word) => (Object.hasOwn(SHORT_FORMS, word) ? SHORT_FORMS[word] : word);
const bareId = (id) => id.trim().toLowerCase().replace(/^0+(?=\d)/, "");

/** Finds units by name or by id, for the tables, the cards and the compare box alike. */
class Search {
  /** `contexts` holds what else each may be found by, such as its state. */
  constructor(names, contexts = [], ids = []) {
    this.entries = names.map((name, at) => {
      const own = wordsOf(name);
      const words = [...own, ...wordsOf(contexts[at] ?? "")];
      return {
        name: own.map(spelt).join(""),
        whole: words.map(spelt).join(""),
        text: [...words, ...words.map(spelt)].join(" "),
        id: bareId(ids[at] ?? ""),
      };
    });
  }

  /** Positions of all that match. A looser reading is tried only if a stricter one finds none. */
  find(query) {
    const id = bareId(query);
    for (const words of this.readings(query)) {
      const [forms, joined] = [words.map((word) => [word, spelt(word)]), words.map(spelt).join("")];
      const found = this.where((entry) =>
        entry.id.startsWith(id) ||
        (words.length && (entry.name.startsWith(joined) || forms.every(([word, full]) => entry.text.includes(word) || entry.text.includes(full)))));
      if (found.length) return found;
    }
    return [];
  }

  /** Positions of those that it names in full. */
  exact(query) {
    const id = bareId(query);
    for (const words of this.readings(query)) {
      const joined = words.map(spelt).join("");
      const named = this.where((entry) => joined && (entry.name === joined || entry.whole === joined));
      const found = named.length ? named : this.where((entry) => id && entry.id === id);
      if (found.length) return found;
    }
    return [];
  }

  /** Exact names first, and then those that begin with it. */
  best(query) {
    const start = wordsOf(query).map(spelt).join("");
    const found = this.find(query);
    return [...new Set([...this.exact(query), ...found.filter((at) => this.entries[at].name.startsWith(start)), ...found])];
  }

  /** The one that is meant, if only one can be. */
  only(query) {
    const exact = this.exact(query);
    const found = exact.length ? exact : query.trim() ? this.find(query) : [];
    return found.length === 1 ? found[0] : undefined;
  }

  /** As typed, and then without words such as "County", of which the last may be half typed. */
  readings(query) {
    const words = wordsOf(query);
    const kinds = [...KINDS_OF_PLACE, ...wordsOf(document.body.dataset.noun ?? "")];
    const isKind = (word, at) => kinds.some((kind) => (at && at === words.length - 1 ? kind.startsWith(word) : kind === word));
    return [words, words.filter((word, at) => !isKind(word, at))];
  }

  where(test) {
    return [...this.entries.keys()].filter((at) => test(this.entries[at]));
  }
}
