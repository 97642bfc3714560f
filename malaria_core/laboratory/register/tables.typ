// Tables on as many pages as they need. Every text arrives as data, so none is ever read as markup.
#let data = json(bytes(sys.inputs.data))
#let grey = rgb("#555555")

#set document(title: data.title)
#set text(font: data.fonts, size: 8.5pt, features: (liga: 0))
#set page(paper: "a4", flipped: true, margin: (x: 12mm, y: 15mm), footer: context text(
  size: 7.5pt,
  fill: grey,
  data.footer + h(1fr) + counter(page).display("1 / 1", both: true),
))

#par(text(size: 15pt, weight: "bold", data.title))
#for line in data.lines { par(text(size: 9.5pt, line)) }
#for (heading, ..rows) in data.tables {
  block(above: 5mm, breakable: rows.len() > 14, table(
    columns: heading.len(),
    inset: (left: 0pt, right: 4mm, y: 1.5mm),
    stroke: (_, _) => (bottom: 0.3pt + rgb("#cccccc")),
    table.header(..heading.map(strong)),
    ..rows.flatten().map(table.cell.with(breakable: false)),
  ))
}
