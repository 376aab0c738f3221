#import "style.typ": *
#import "parts.typ": beside, draw

// No rule here may hold a value that differs in a rehearsal (see run/execute.py), so the header and
// the footer read the data afresh, and the document's properties are set with its title.
// Typst remembers what a function gives, so the file is not parsed again for every page.
#let afresh() = json("document.json")
#set text(font: fonts, size: 10pt, fill: dark, lang: data.language, region: data.region)
#set text(hyphenate: data.language != "en") // other languages have longer words
#show selector.or(title, heading, table): set text(hyphenate: false)
#set par(leading: 0.7em, spacing: 1.35em)
#set list(marker: text(fill: ink, "•"), spacing: 0.9em, indent: 2pt, body-indent: 7pt)
#set enum(spacing: 0.9em)
#set page(
  paper: data.paper,
  margin: (x: data.margin * 1pt, top: data.top * 1pt, bottom: data.bottom * 1pt),
  background: place(top, rect(width: 100%, height: 9pt, fill: brand)),
  header: context {
    let data = afresh()
    set text(8pt, fill: muted)
    let running = if here().page() > 1 and data.notice.len() < 60 { data.short_title }
    grid(columns: (1fr, auto), gutter: 12pt, running, text(9pt, weight: "bold", fill: warn, data.notice))
  },
  footer: context {
    let data = afresh()
    set text(8pt, fill: muted)
    let credit = (data.publisher, data.edition).filter(words => words != "").join(" · ")
    grid(columns: (1fr, auto), gutter: 12pt, credit, say("number", page: here().page(), pages: counter(page).final().first()))
  },
)
#show heading: set text(fill: ink)
#show heading: set block(above: 1.7em, below: 0.85em)
#show heading.where(level: 1): set text(15pt)
#show heading.where(level: 2): set text(11.5pt)
#show title: set text(23pt, fill: ink)
#show title: set par(leading: 0.45em)
#show math.equation: set text(font: ("New Computer Modern Math", ..fonts), size: 1.08em)
#show raw: set text(font: "DejaVu Sans Mono")
#show raw.where(block: true): set text(7.3pt)
#show raw.where(block: true): set block(width: 100%, fill: wash, inset: 7pt)
#show outline.entry.where(level: 1): set block(above: 0.85em)
#set outline.entry(fill: text(fill: muted.lighten(40%), repeat(".", gap: 2.5pt)))

#let front() = {
  set document(
    title: data.title,
    author: if data.publisher == "" { () } else { data.publisher },
    description: if data.headline != "" { data.headline },
    date: none,
  )
  if data.logo != none or data.publisher != "" {
    let logo = if data.logo != none {
      let at(height) = image(data.logo.file, alt: data.logo.description, height: height)
      (context box(at(34pt * calc.min(1, 220pt / measure(at(34pt)).width))),)
    } else { () }
    block(below: 24pt, grid(
      columns: logo.len() + 1, gutter: 10pt, align: horizon,
      ..logo, text(11pt, weight: "bold", fill: ink, data.publisher),
    ))
  }
  if data.edition != "" {
    block(below: 11pt, text(8.5pt, weight: "bold", fill: muted, tracking: 0.06em, upper(data.edition)))
  }
  title()
  if data.subtitle != "" { block(above: 13pt, text(12pt, fill: muted, data.subtitle)) }
  if data.date != "" { block(above: 11pt, text(9pt, fill: muted, say("published", date: data.date))) }
  v(6pt)
}

#let contents() = block(breakable: data.contents_depth > 1, above: 2em, below: 2em, {
  set text(9.5pt)
  show heading: set text(11.5pt)
  outline(title: say("contents"), depth: data.contents_depth, indent: 1.2em)
})

#let imprint() = block(above: 2em, breakable: false, width: 100%, stroke: (top: 1.2pt + brand), inset: (top: 10pt), {
  set text(8.5pt, fill: muted)
  set par(leading: 0.55em)
  grid(
    columns: (auto, 1fr), column-gutter: 14pt, row-gutter: 8pt,
    ..data.facts.map(((name, value)) => (strong(name), value)).flatten(),
  )
  par(say("made-with"))
})

// `ends_page` comes from pdf/layout.py, which reads the marks in a draft.
#for part in data.flow {
  let own = (front: front, contents: contents, imprint: imprint).at(part.kind, default: none)
  if part.at("new_page", default: false) { pagebreak(weak: true) }
  let drawn = if own == none { draw(part) } else { own() }
  if part.at("aside", default: none) == none { drawn } else { beside(drawn, part.aside) }
  if data.draft { place[#metadata(none)<end>] }
  if "ends_page" in part { colbreak(weak: true) }
}
