// Each part of a document. Text arrives as JSON strings, so none of it is ever read as markup.
#import "style.typ": *
#import "maths.typ": draw-maths

#let cap-height = 0.689 // of our font, in ems
#let bar-colour = ink.lighten(42%)

#let picture(part) = layout(room => {
  let at(width) = image(part.file, alt: part.description, width: width)
  let natural = measure(at(if part.width == none { auto } else { part.width * 1in }))
  at(natural.width * calc.min(1, room.width / natural.width, 620pt / natural.height))
})

#let formula(node) = {
  let equation = math.equation(draw-maths(node.tree), block: node.display, alt: node.latex)
  if not node.display { return equation }
  layout(room => {
    let fit = calc.min(1, room.width / calc.max(measure(equation).width, 1pt))
    block(width: 100%, { set text(size: fit * 1em); equation })
  })
}

#let ruled = (_, row) => (bottom: if row == 0 { 0.9pt + ink } else { 0.4pt + rule })
#let column-label(words) = text(weight: "bold", fill: ink, words)

#let nodes(children) = for node in children {
  if type(node) == str { node; continue }
  let inner = if "children" in node and node.tag not in ("ul", "ol") { nodes(node.children) }
  let items = if node.tag in ("ul", "ol") { node.children.map(item => nodes(item.children)) }
  if node.tag == "p" { parbreak(); inner; parbreak() }
  else if node.tag == "strong" { strong(inner) }
  else if node.tag == "em" { emph(inner) }
  else if node.tag == "s" { strike(inner) }
  else if node.tag == "sub" { sub(inner) }
  else if node.tag == "sup" { super(inner) }
  else if node.tag == "code" { raw(node.children.first()) }
  else if node.tag == "pre" { raw(node.children.first(), block: true) }
  else if node.tag == "a" { link(node.address, text(fill: ink, underline(inner))) }
  else if node.tag == "br" { linebreak() }
  else if node.tag == "hr" { pdf.artifact(line(length: 100%, stroke: 0.5pt + rule)) }
  else if node.tag == "ul" { list(..items) }
  else if node.tag == "ol" { enum(start: node.start, ..items) }
  else if node.tag == "blockquote" { block(stroke: (left: 2pt + rule), inset: (left: 10pt, y: 3pt), inner) }
  else if node.tag == "formula" { formula(node) }
  else if node.tag == "picture" { picture(node.picture) }
  else if node.tag == "table" {
    set text(8.5pt)
    table(
      columns: node.labels.len(), stroke: ruled, inset: 5pt,
      table.header(..node.labels.map(label => column-label(nodes(label)))),
      ..node.rows.map(row => row.map(nodes)).sum(default: ()),
    )
  }
  else { inner }
}

#let panel(edge, fill, body) = block(
  width: 100%, above: 1.3em, below: 1.3em, fill: fill, stroke: (left: 3pt + edge),
  inset: (left: 13pt, right: 11pt, y: 11pt), body,
)

#let prose(part) = {
  part.paragraphs = part.paragraphs.map(nodes)
  let (first, ..rest) = part.paragraphs
  if part.style == "list" { list(..part.paragraphs) }
  else if part.style == "note" { part.paragraphs.map(note).join() }
  else if part.style == "finding" {
    panel(brand, tint, {
      text(12.5pt, weight: "bold", fill: ink, par(leading: 0.55em, first))
      rest.map(par).join()
    })
  } else if part.style == "caution" {
    panel(rgb("#f46a25"), rgb("#fef4ee"), {
      block(sticky: true, below: 0.8em, text(weight: "bold", fill: rgb("#8f3400"), say("take-care")))
      part.paragraphs.map(par).join()
    })
  } else { part.paragraphs.map(par).join() }
}

#let key-figures(part) = block(above: 1.6em, below: 1.6em, breakable: false, grid(
  columns: (1fr,) * calc.clamp(part.figures.len(), 1, 4), gutter: 14pt,
  ..part.figures.map(((value, words)) => block(width: 100%, stroke: (top: 1.2pt + brand), inset: (top: 8pt), {
    block(below: 7pt, text(17pt, weight: "bold", fill: ink, value))
    text(8.5pt, fill: muted, par(leading: 0.5em, words))
  })),
))

#let chart(part) = block(above: 1.7em, below: 1.5em, breakable: false, width: 100%, {
  figure-heading(part)
  let size = (width: part.width * 1pt, height: part.height * 1pt)
  if data.draft { block(..size) } else {
    with-marks(part, size.width, image(part.file, alt: part.description, fit: "contain", ..size))
  }
  if part.source != "" { note(say("source", source: part.source)) }
  part.notes.map(prose).join()
})

#let beside(body, map) = block(above: 1.3em, below: 1.3em, {
  let scale = calc.min(115pt / map.width, 95pt / map.height)
  let size = (width: map.width * scale, height: map.height * scale)
  let drawing = if data.draft { block(..size) } else { image(map.file, alt: map.description, fit: "contain", ..size) }
  grid(columns: (1fr, calc.max(size.width, 80pt)), gutter: 12pt, body, align(center, drawing + note(map.subtitle)))
})

// It is drawn in its cell's right margin, which is the cheapest way to place thousands of them.
#let bar(width, size, spine, (low, point, high)) = {
  let at(share) = 100% + 8pt + width * share / 100
  if spine { place(top + left, dx: at(50), dy: -0.47 * size, line(length: 1.7 * size, angle: 90deg, stroke: 0.5pt + muted)) }
  place(top + left, dx: at(low), dy: 0.36 * size, line(length: width * (high - low) / 100, stroke: 0.5 * size + bar-colour))
  place(top + left, dx: at(point), dy: -0.1 * size, line(length: 0.92 * size, angle: 90deg, stroke: 1.5pt + dark))
}

#let sheet(part) = {
  let size = part.size * 1pt
  let width = part.bar_width * 1pt
  set text(size, number-width: "tabular")
  set par(leading: 0.45em)
  set table.cell(breakable: part.has_tall_row)
  let height(lines) = if lines == none { auto } else { size * (2 * 0.47 + lines * cap-height + (lines - 1) * 0.45) }
  let header(column) = if column.upright { rotate(-90deg, reflow: true, column-label(column.label)) }
  else if column.ends == none { column-label(column.label) } else {
    pad(right: -width - 8pt, {
      block(width: 100%, align(center, column-label(column.label)))
      let ends = box(width: width, text(0.85em, fill: muted, column.ends.join(h(1fr))))
      block(above: 0.55em, pdf.artifact(ends))
    })
  }
  let margins(column) = (
    left: column.indent * 1pt,
    right: part.padding * 1pt + if column.ends == none { 0pt } else { width + 8pt },
    y: 0.47 * size,
  )
  let spine = part.columns.any(column => column.spine)
  // In a grid, a verdict stands under its figure.
  let is-grid = part.columns.any(column => column.numeric and column.shades != none)
  let cell(value) = if type(value) == str {
    if is-grid and "\n" in value {
      let (figure, ..verdict) = value.split("\n")
      [#figure \ #text(0.85em, verdict.join(" "))]
    } else { value }
  } else {
    if value.last() != () { bar(width, size, spine, value.last()) }
    value.first()
  }
  let sides = part.columns.map(column => if column.upright { center } else if column.numeric { right } else { left })
  let shades = part.columns.map(column => if column.shades == none { () } else { column.shades })
  let cells(position) = part.rows.at(position).map(
    if position in part.highlight or position < part.pinned { value => text(weight: "bold", cell(value)) } else { cell },
  )
  // As a footer, the last three rows stay together, so that none stands alone on a page.
  let last = part.rows.len() - if part.unbroken or part.has_tall_row or part.rows.len() < 6 { 0 } else { 3 }
  table(
    columns: part.columns.map(column => column.width * 1pt),
    rows: (auto, ..part.lines.map(height)),
    align: (x, y) => sides.at(x) + if y == 0 { bottom } else { top },
    stroke: (x, y) => ruled(x, if y == part.pinned { 0 } else { y }),
    inset: part.columns.map(margins),
    fill: (x, y) => {
      let shade = if y > 0 { shades.at(x).at(y - 1, default: "") } else { "" }
      if shade != "" { rgb(shade) } else if y - 1 in part.highlight { rgb("#fdebdf") } else if 0 < y and y <= part.pinned { wash }
    },
    table.header(..part.columns.map(header)),
    ..for position in range(last) { cells(position) },
    ..if last < part.rows.len() { (table.footer(repeat: false, ..range(last, part.rows.len()).map(cells).join()),) },
  )
}

#let data-table(part) = for (position, piece) in part.sheets.enumerate() {
  let caption = if position > 0 { say("further-columns", caption: part.caption).trim() } else { part.caption }
  let notes = part.notes.map(note).join()
  // Notes go first in the appendix, where the end is pages away.
  let (before, after) = if "anchor" in part { (if position == 0 { notes }, none) }
    else { (none, if position == part.sheets.len() - 1 { notes }) }
  block(above: 1.7em, below: 1.6em, breakable: not piece.unbroken, {
    block(sticky: true, below: 0.7em, {
      if position == 0 and "anchor" in part [#metadata(none)#label(part.anchor)]
      if caption != "" { par(leading: 0.55em, titled(part.label, caption)) }
      before
    })
    sheet(piece)
    after
  })
}

#let pointer(part) = panel(rule, wash, {
  set par(leading: 0.55em)
  block(below: 0.7em, sticky: true, titled(part.label, part.caption))
  let place = label(part.anchor)
  let page = if data.draft { say("from-page", page: "00") } else { context link(place, say("from-page", page: locate(place).page())) }
  [#part.words #page]
})

#let draw(part) = {
  let kind = part.kind
  if kind != "section" and part.at("sticky", default: false) {
    return block(sticky: true, width: 100%, draw(part + (sticky: false)))
  }
  if kind == "section" { heading(level: part.level - 1, outlined: "unlisted" not in part, nodes(part.nodes)) }
  else if kind == "markup" { nodes(part.nodes) }
  else if kind == "code" { raw(part.text, lang: "python", block: true) }
  else if kind == "printed" {
    show raw: set text(part.size * 1pt)
    show raw: set block(fill: none, stroke: (left: 1pt + rule))
    raw(part.text, block: true)
  }
  else if kind == "answer" { note(say("answer-is-later", number: part.number)) }
  else if kind == "pointer" { pointer(part) }
  else { (picture: picture, prose: prose, key_figures: key-figures, figure: chart, table: data-table).at(kind)(part) }
}
