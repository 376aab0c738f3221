// One drawing alone, as large as fits or, without `fill`, no larger than its own size.
#let data = json("document.json")
#set page(width: auto, height: auto, margin: 0pt, fill: none)
#set text(font: ("Reportkit Sans", "DejaVu Sans"))

#context {
  let natural = measure(image(data.file))
  let fit = calc.min(data.room * 1pt / natural.width, 10in / natural.height)
  image(data.file, width: natural.width * if data.fill { fit } else { calc.min(fit, 1) })
}
