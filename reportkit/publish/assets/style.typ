// What the report and the stand-alone figures share.
#let data = json("document.json")
#let brand = rgb(data.colour)
#let ink = rgb(data.ink)
#let tint = rgb(data.tint)
#let dark = rgb("#1d2125")
#let muted = rgb("#545b62")
#let rule = rgb("#d7dbdf")
#let wash = rgb("#f5f6f7")
#let warn = rgb("#801650")
#let fonts = ("Reportkit Sans", "DejaVu Sans")

// The passages `page.*`. A footer that held all of `data` would differ in a rehearsal.
#let page-words = data.words
#let say(name, ..values) = page-words.at(name).replace(regex("\\{(\\w+)\\}"), found => str(values.at(found.captures.first())))

#let note(body) = block(above: 0.8em, below: 0.8em, text(8pt, fill: muted, par(leading: 0.55em, body)))

#let titled(label, words) = text(weight: "bold", {
  if label != "" { text(fill: ink, label + ". ") }
  words
})

#let figure-heading(part) = {
  set align(left)
  set par(leading: 0.55em)
  block(below: 0.65em, titled(part.label, part.headline))
  block(above: 0.65em, text(9pt, fill: muted, part.subtitle))
}

// A sheet's own marks come apart from its drawing: see `layers` in pdf/svg_figure.py.
#let with-marks(part, width, drawing) = if part.over == none { drawing } else {
  let (x, y, across, _) = part.over.box.map(share => share * width)
  block({ drawing; place(top + left, dx: x, dy: y, pdf.artifact(image(part.over.file, width: across))) })
}
