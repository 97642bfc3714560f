// A film's decided cells by class. Those that are selected get a new verdict together.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".board");
  const find = (selector) => root.querySelector(selector);
  const turnstile = (root.turnstile ??= new Turnstile());
  const cells = data.groups.flatMap((group) => group.cells);
  // By revision too, so that a cell whose verdict has changed is no longer selected.
  const name = (cell) => `${data.specimen}:${cell.id}:${cell.revision}`;
  const selected = (root.selected = new Set(cells.map(name).filter((one) => root.selected?.has(one))));
  const pictures = (root.pictures ??= new Map()); // kept, so that a redraw fetches none again

  function tile(cell) {
    if (!pictures.has(cell.id)) pictures.set(cell.id, make("img", { loading: "lazy", src: cell.picture, alt: tr("Cell {id}", cell) }));
    const onclick = () => data.editable && draw(selected.delete(name(cell)) || selected.add(name(cell)));
    return make("button", { className: "tile", title: tr("Cell {id}", cell), value: name(cell), onclick }, pictures.get(cell.id));
  }

  function draw() {
    for (const one of root.querySelectorAll(".tile")) one.ariaPressed = selected.has(one.value);
    for (const button of find(".keys").children) button.disabled = !selected.size || !turnstile.isOpen();
    find(".selected").textContent = !data.editable ? "" : selected.size ? tr("Selected: {n}. Give their new verdict.", { n: selected.size }) : tr("To change a verdict, select its cell.");
    root.classList.toggle("choosing", selected.size > 0);
  }

  function relabel(event, verdict) {
    const ticket = selected.size && turnstile.pass(event);
    if (!ticket) return;
    const verdicts = cells.filter((cell) => selected.has(name(cell))).map((cell) => [cell.id, cell.revision, verdict]);
    setTriggerValue("given", { ticket, specimen: data.specimen, verdicts });
    draw();
  }

  function open() {
    const first = cells.find((cell) => selected.has(name(cell)));
    if (first) setTriggerValue("opened", first.id);
  }

  const buttons = data.verdicts.map(({ verdict, name, key }) => keyButton(name, key, (event) => relabel(event, verdict)));
  find(".keys").replaceChildren(...(data.editable ? [...buttons, keyButton(tr("Look closer"), "L", open)] : []));
  find(".tools").append(turnstile.status);
  find(".groups").replaceChildren(...data.groups.map((group) =>
    make("section", {}, make("h4", {}, tr("{name}: {n}", { name: group.name, n: group.cells.length })), make("div", { className: "tiles" }, ...group.cells.map(tile)))));
  find("input").oninput = ({ target }) => root.style.setProperty("--tile", `${target.value}px`);
  find("input").onchange = ({ target }) => target.blur(); // hands the keys back to the verdicts
  turnstile.update(data, draw);
  turnstile.show(data.specimen, 0);
  draw();
  return listenToKeys(root, (event) => {
    const chosen = data.verdicts.find(({ key }) => key.toLowerCase() === keyOf(event));
    if (chosen) relabel(event, chosen.verdict);
    else if (keyOf(event) === "l") open();
    else if (event.key === "Escape") draw(selected.clear());
  });
}
