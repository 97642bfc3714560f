// The verdict on one cell. The next cell's pictures appear at once, but its keys wait for the server.
const LOOK_MS = 250; // longer than a key's bounce, and shorter than anyone's judgement

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".cell");
  const turnstile = (root.turnstile ??= new Turnstile());
  const [caption, pictures, keys, note] = ["[role=alert]", ".pictures", ".keys", "input"].map((part) => root.querySelector(part));

  const buttons = data.verdicts.map(({ verdict, name, key }) => {
    const button = keyButton(name, key, (event) => event.detail > 1 || give(event, verdict));
    button.classList.toggle("primary", verdict === data.highlighted);
    return button;
  });
  keys.replaceChildren(...buttons);
  keys.after(turnstile.status);
  caption.hidden = pictures.hidden = note.hidden = !data.pictures;
  const noteOwner = `${data.user} ${data.subject}`;
  if (root.noteOwner !== noteOwner) note.value = "";
  root.noteOwner = noteOwner;
  note.onkeydown = (event) => {
    if (!["Enter", "Escape"].includes(event.key)) return;
    event.stopPropagation(); // Escape ends the note, and does not cancel the cell too
    note.blur();
  };

  function draw() {
    if (!turnstile.ticket) root.upcoming = null;
    const shown = root.upcoming ?? data;
    // The server builds this HTML from pictures alone.
    if (root.shownPictures !== shown.pictures) pictures.innerHTML = root.shownPictures = shown.pictures;
    caption.textContent = shown.caption;
    caption.className = `notice ${shown.warning ? "warning" : ""}`;
    turnstile.show(String(shown.subject), LOOK_MS);
    for (const button of buttons) button.disabled = !turnstile.isOpen();
  }

  function give(event, verdict) {
    const ticket = turnstile.pass(event);
    if (!ticket) return;
    setTriggerValue("given", { ticket, subject: data.subject, verdict, note: note.value });
    root.upcoming = data.upcoming;
    draw();
  }

  if (!root.isDrawn) root.scrollIntoView(); // to the top, from a cell far down a gallery
  root.isDrawn = true;
  turnstile.update(data, draw);
  draw();
  return listenToKeys(root, (event) => {
    const chosen = data.verdicts.find(({ key }) => key.toLowerCase() === keyOf(event));
    if (chosen) give(event, chosen.verdict);
    else if (keyOf(event) === "n" && !note.hidden) note.focus();
    else return;
    event.preventDefault();
  });
}
