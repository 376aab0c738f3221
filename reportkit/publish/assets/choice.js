
/** A scorecard's indicators, one at a time. Paper, and a page with no script, show them all. */
function addChooser(sections) {
  const headings = sections.map((section) => section.firstElementChild);
  const names = headings.map(({ id }) => id.replace(/^s-/, ""));
  const options = headings.map((heading, at) => new Option(heading.textContent, names[at]));
  const select = make("select", { onchange: () => address.set({ indicator: select.value, at: chooser.id }) }, ...options);
  select.setAttribute("autocomplete", "off");
  const chooser = make("div", { className: "controls chooser", id: "indicator" }, field(say("choose-indicator"), select));
  sections[0].before(chooser);
  const holding = (id) => names[sections.findIndex((section) => section.contains(document.getElementById(id)))];

  // An address may name only a heading or a figure, and the indicator is then the one that holds it.
  function show() {
    const asked = names.includes(address.get("indicator")) ? address.get("indicator") : null;
    const held = holding(address.get("at") || decodeURIComponent(location.hash.slice(1).replace(/.*=.*/, "")));
    select.value = asked ?? held ?? names[0];
    sections.forEach((section, at) => section.classList.toggle("away", names[at] !== select.value));
    if (!asked && held && held !== names[0]) address.set({ indicator: held, at: address.get("at") || chooser.id }, false);
  }
  address.follow(show);
  if (address.get("indicator")) openAt(chooser);
  for (const link of all(".contents .of-choice a")) {
    link.onclick = (event) => {
      event.preventDefault();
      address.set({ indicator: holding(link.getAttribute("href").slice(1)), at: chooser.id });
      scrollToTop(chooser);
      select.focus({ preventScroll: true });
    };
  }
}

onReady(() => {
  const sections = all(".choice");
  if (sections.length > 1) addChooser(sections);
});
