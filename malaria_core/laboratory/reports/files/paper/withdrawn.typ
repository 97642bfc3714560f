// The page as it was signed, under a notice and a stamp which say that it no longer stands.
#let data = json(bytes(sys.inputs.data))
#let alarm = rgb("#B00020")

#set document(title: data.title)
#set page(
  paper: "a4",
  margin: 12mm,
  foreground: rotate(-45deg, text(size: 90pt, weight: "bold", fill: alarm.transparentize(75%), data.stamp)),
)
#set text(font: data.fonts, lang: data.language, size: 11pt, features: (liga: 0))

#block(width: 100%, inset: 4mm, stroke: 2pt + alarm, {
  par(text(size: 17pt, weight: "bold", fill: alarm, data.stamp))
  par(data.notice)
})
#block(height: 1fr, image(bytes(data.signed), format: "pdf", width: 100%, height: 100%, fit: "contain"))
