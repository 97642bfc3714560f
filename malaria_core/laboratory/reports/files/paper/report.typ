// A signed report on one page. Every text arrives as data, so none is ever read as markup.
#let data = json(bytes(sys.inputs.data))
#let grey = rgb("#555555")
#let alarm = rgb("#A04000")

#set document(title: data.title)
#set page(paper: "a4", margin: 18mm)
#set text(font: data.fonts, lang: data.language, size: 9.5pt, features: (liga: 0))
#set par(leading: 0.75em, spacing: 0.95em)

#let facts(rows) = block(above: 5mm, below: 6mm, table(
  columns: (46mm, 1fr),
  inset: (left: 0pt, right: 3mm, y: 2mm),
  stroke: (_, _) => (bottom: 0.3pt + rgb("#cccccc")),
  ..rows.map(((name, value)) => (text(fill: grey, name), value)).flatten(),
))

#let warning(line) = par(text(size: 11pt, weight: "bold", fill: alarm, line))

#let thumbnail((stage, picture)) = stack(
  spacing: 1.5mm,
  image(bytes(picture), width: 25mm, height: 25mm),
  text(size: 8pt, stage),
)

#let report = {
  par(text(size: 17pt, weight: "bold", data.title))
  par(data.laboratory)
  if data.simulated != "" { warning(data.simulated) }
  facts(data.specimen)
  par(text(size: 14pt, weight: "bold", data.headline))
  for line in data.alerts { warning(line) }
  for line in data.details { par(line) }
  facts(data.findings)
  if data.thumbnails != () {
    par(strong(data.above_thumbnails))
    grid(columns: (28mm,) * 6, row-gutter: 3mm, ..data.thumbnails.map(thumbnail))
    v(4mm)
  }
  par(strong(data.signature))
  par(text(size: 8pt, fill: grey, data.footnote))
}

// A report that is too long is printed smaller, so that no page can be lost from it.
#layout(space => {
  let needed(zoom) = measure(report, width: space.width / zoom).height
  let zoom = 1
  while needed(zoom) * zoom > space.height { zoom *= 0.92 }
  let whole = block(width: space.width / zoom, height: space.height / zoom, breakable: false, report)
  place(top + left, scale(zoom * 100%, origin: top + left, whole))
})
