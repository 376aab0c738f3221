
/** Text as a search compares it: "Doña Ana" is found by "dona", and "St. Mary's" by "st marys". */
const wordsOf = (text) => text.normalize("NFKD").replace(/[\p{M}'’]/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const SHORT_FORMS = new Map(say("short-forms").split(" ").map((pair) => pair.split("=")));
const spelt = (word) => SHORT_FORMS.get(word) ?? word;
const AND = say("ampersand"); // which is passed over, as "&" is
const typedWords = (text) => wordsOf(text).filter((word, _, words) => word !== AND || words.length === 1);
const keyOf = (words) => words.map(spelt).join("");
const bareId = (id) => id.trim().toLowerCase().replace(/^0+(?=\d)/, "");

/** Each US state's postal code and name, under either of them. */
const STATES = new Map(
  `AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,DC District of Columbia,
  FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,KS Kansas,KY Kentucky,LA Louisiana,ME Maine,
  MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,
  NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,
  PA Pennsylvania,RI Rhode Island,SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,
  WA Washington,WV West Virginia,WI Wisconsin,WY Wyoming,PR Puerto Rico,GU Guam,VI Virgin Islands,AS American Samoa`
    .split(",").map(wordsOf).flatMap(([code, ...name]) => [code, name.join("")].map((key) => [key, [[code], name]])));
const stateOf = (text) => STATES.get(wordsOf(text).join(""));

/** A name without the group, id or state that ends it, as in "Lake (Ohio)" or "Polk County, IA"; and that place. */
function parted(name, group, id) {
  const [, start, inBrackets, afterComma] = name.match(/^(.+)(?: \(([^()]+)\)|, ([^,]+))$/) ?? [];
  const end = inBrackets ?? afterComma;
  if (end !== undefined && end === id) return parted(start, group);
  return end !== undefined && (end === group || stateOf(end)) ? [start, group || end] : [name, group];
}

/** Finds units by name or by id, for the tables, the cards and the compare box alike. */
class Search {
  /** Each has a `name`, and may have an `id`, a `group`, names that it had `formerly`, and other `context`. */
  constructor(units) {
    this.kinds = wordsOf(`${say("kinds-of-place")} ${document.body.dataset.noun}`).map(spelt);
    this.named = new Map();
    const taken = new Set(units.map(({ name }) => name));
    this.entries = units.map(({ name, id = "", group = "", formerly = [], context = "" }, at) => {
      const [bare, place] = parted(name, group, id);
      const places = stateOf(place) ?? [typedWords(place)];
      // A unit that was left out has no brackets, but "Lake (Ohio)" is as much its name as its namesake's.
      const shared = [`${bare} (${place})`].filter((full) => taken.has(full));
      const names = [bare, name, ...shared, ...formerly.flatMap((old) => [old, parted(old, group, id)[0]])].map(typedWords);
      const keys = names.map(keyOf);
      for (const key of new Set([...keys, keyOf(typedWords(id)), keyOf(typedWords(bareId(id)))])) {
        if (key) this.named.get(key)?.push(at) ?? this.named.set(key, [at]);
      }
      const words = [...names, ...places, wordsOf(context)].flat();
      return {
        literal: [id, name].map((text) => text.toLowerCase()),
        spelling: bare.toLowerCase(),
        name: keys[0],
        places: places.map((each) => this.keyWithoutKinds(each)),
        text: ` ${[...new Set([...words, ...words.map(spelt)])].join(" ")}`,
        id: bareId(id),
      };
    });
  }

  keyWithoutKinds(words) {
    return keyOf(words.filter((word) => !this.kinds.includes(spelt(word))));
  }

  /** Positions of all that match. A looser reading is tried only if a stricter one finds none. */
  find(query) {
    const [id, exact] = [bareId(query), this.exact(query)];
    for (const words of this.readings(query)) {
      // A letter or two must start a word, or "IA" would find Georgia.
      const forms = words.map((word) => [word, spelt(word)].map((form) => (/^[a-z]{1,2}$/.test(form) ? ` ${form}` : form)));
      const joined = keyOf(words);
      const found = this.where((entry) =>
        entry.id.startsWith(id) ||
        (words.length && (entry.name.startsWith(joined) || forms.every(([word, full]) => entry.text.includes(word) || entry.text.includes(full)))));
      if (found.length) return [...new Set([...exact, ...found])];
    }
    return exact;
  }

  /** Positions of those that it names in full, perhaps with words such as "County" and then their place.
      The longest name wins, so "St. Louis City" is not "St. Louis". */
  exact(query) {
    const [typed, words] = [query.trim().toLowerCase(), typedWords(query).slice(0, 40)];
    const leading = words.findIndex((word) => !this.kinds.includes(spelt(word)));
    for (let length = words.length; length > 0; length--) {
      const found = new Set();
      for (let start = 0; start + length <= words.length && (leading < 0 || start <= leading); start++) {
        const key = keyOf(words.slice(start, start + length));
        const place = this.keyWithoutKinds(words.slice(start + length));
        for (const at of [key, bareId(key)].flatMap((form) => this.named.get(form) ?? [])) {
          if (!place || this.entries[at].places.includes(place)) found.add(at);
        }
      }
      // Among equals, one that is spelt just so comes first, and a former name last.
      const order = ({ literal, spelling, name }) => -4 * literal.includes(typed) - 2 * typed.includes(spelling) - keyOf(words).includes(name);
      if (found.size) return [...found].sort((a, b) => order(this.entries[a]) - order(this.entries[b]) || a - b);
    }
    return [];
  }

  /** Exact names first, and then those that begin with it. */
  best(query) {
    const start = keyOf(typedWords(query));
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
    const words = typedWords(query);
    const isHalfTyped = (word, at) => at && at === words.length - 1 && !STATES.has(word);
    const isKind = (word, at) => this.kinds.some((kind) => (isHalfTyped(word, at) ? kind.startsWith(word) : kind === word));
    return [words, words.filter((word, at) => !isKind(word, at))];
  }

  where(test) {
    return [...this.entries.keys()].filter((at) => test(this.entries[at]));
  }
}
