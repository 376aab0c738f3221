// MathML, as maths.py hands it over, drawn with Typst's own maths elements.

#let fences = "()[]{}|‖⟨⟩⌈⌉⌊⌋".clusters()
#let accents = ("˜": "\u{303}", "ˆ": "\u{302}", "¯": "\u{304}", "‾": "\u{304}", "˙": "\u{307}")
#let braces = ("⏟": math.underbrace, "⏞": math.overbrace)

#let has(node, name, value) = node.at(name, default: none) == value
#let is-styled(node, words) = words in node.at("style", default: "")
#let space(node, name) = if name in node.ems { h(node.ems.at(name) * 1em) }
#let letters(text) = if text.clusters().len() == 1 { [#symbol(text)] } else { math.upright(text) }
#let stretches(node) = (
  node.tag == "mo" and node.text in ("", ..fences) and not has(node, "stretchy", "false")
    and "minsize" not in node
)

#let operator(node) = {
  if node.text == "" { return space(node, "lspace") }
  let sign = letters(node.text)
  if "minsize" in node.ems { math.stretch(sign, size: node.ems.minsize * 1em) }
  else if has(node, "rspace", "0") and (has(node, "lspace", "0") or node.text == ",") {
    math.class("normal", sign)
  } else { sign }
}

// Something set over or under a base: an accent, a line, a brace or a limit.
#let stacked(node, base, marks) = {
  let (first, sign, ..) = node.children
  let over = node.tag == "mover"
  if sign.text in braces { return braces.at(sign.text)(base) }
  if sign.text == "\u{332}" { return if over { math.overline(base) } else { math.underline(base) } }
  if has(node, "accent", "true") and sign.text.clusters().len() == 1 {
    return math.accent(base, accents.at(sign.text, default: sign.text))
  }
  let moves = first.tag == "mo" and first.text in "∑∏⋃⋂" or has(first, "movablelimits", "true")
  let places = if node.tag == "munderover" { ("b", "t") } else if over { ("t",) } else { ("b",) }
  math.attach(math.limits(base, inline: not moves), ..places.zip(marks).to-dict())
}

#let array-of(node, rows) = {
  if has(node, "displaystyle", "true") { return rows.map(row => row.join($&$.body)).join(linebreak()) }
  let is-cases = node.children.any(row => row.children.any(cell => is-styled(cell, "align: left")))
  math.mat(delim: none, align: if is-cases { left } else { center }, column-gap: 0.9em, ..rows)
}

#let draw-maths(node) = {
  let tag = node.tag
  if tag == "mtable" {
    return array-of(node, node.children.map(row => row.children.map(draw-maths)))
  }
  let parts = node.children.map(draw-maths)
  let whole = [#parts.join()]
  let drawn = {
    if tag == "mi" and has(node, "mathvariant", "normal") { math.upright(letters(node.text)) }
    else if tag == "mi" { letters(node.text) }
    else if tag in ("mn", "mtext") { math.upright(node.text) }
    else if tag == "mo" { operator(node) }
    else if tag == "mspace" { space(node, "width") }
    else if tag == "mfrac" and has(node, "linethickness", "0") { math.vec(delim: none, ..parts) }
    else if tag == "mfrac" { math.frac(..parts) }
    else if tag == "msqrt" { math.sqrt(whole) }
    else if tag == "mroot" { math.root(..parts.rev()) }
    else if tag in ("msub", "msup", "msubsup") {
      let places = (msub: ("b",), msup: ("t",), msubsup: ("b", "t")).at(tag)
      let marks = parts.slice(1)
      if node.children.last().text == "′" { marks.last() = sym.prime }
      math.attach(math.scripts(parts.first()), ..places.zip(marks).to-dict())
    }
    else if tag in ("munder", "mover", "munderover") { stacked(node, parts.first(), parts.slice(1)) }
    else if tag == "mphantom" { hide(whole) }
    else if tag == "menclose" { math.cancel(whole) }
    else if parts.len() > 1 and stretches(node.children.first()) and stretches(node.children.last()) {
      math.lr(whole)
    } else { whole }
  }
  if has(node, "displaystyle", "false") { math.inline([#drawn]) }
  else if has(node, "displaystyle", "true") { math.display([#drawn]) }
  else { [#drawn] }
}
