// A page for each figure, which must make sense wherever it is pasted.
#import "style.typ": *
#set text(font: fonts, size: 10.5pt, fill: dark, lang: data.language, region: data.region)

#for part in data.figures {
  page(width: part.width * 1in + 28pt, height: auto, margin: 14pt, fill: white, {
    figure-heading(part)
    with-marks(part, part.width * 1in, image(part.file, width: 100%))
    if part.source != "" { note(say("source", source: part.source)) }
    let credit = (part.notice, data.publisher).filter(words => words != "")
    if credit.len() > 0 { note(credit.join(". ")) }
  })
}
