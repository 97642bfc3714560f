// A page of flagged cells. Corrections stay in the browser, through a refresh, until it is confirmed.
const LOOK_MS = 400; // a second press of Enter must not confirm a page that nobody has seen
const CONTROLS = "a, button, input, select, summary, [role=button], [role=link], [role=menuitem], [role=option], [role=tab]";

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".gallery");
  const [grid, verdictKeys, pageKeys] = root.children;
  const isFirstDraw = !root.turnstile;
  const turnstile = (root.turnstile ??= new Turnstile());
  // Not by revision, so that undoing a page keeps its corrections. The digest tells stores apart.
  const slot = (cell) => JSON.stringify(["correction", data.user, data.specimen, cell.id, cell.digest]);
  const verdictOf = (cell) => sessionStorage.getItem(slot(cell)) ?? data.proposed;
  const nameOf = (verdict) => data.verdicts.find((one) => one.verdict === verdict).name;
  const page = data.cells.map(slot).join();
  const isNewPage = root.page !== page;
  if (isNewPage) Object.assign(root, { page, current: 0, className: "gallery" });

  const tiles = data.cells.map((cell, index) => {
    const picture = make("div", {}, make("img", { src: cell.picture, alt: tr("Cell {id}", cell) }));
    const tile = make("figure", { onclick: () => select(index), ondblclick: open }, picture, make("figcaption"));
    tile.dataset.cell = cell.id;
    return tile;
  });
  const confirmButton = keyButton(trn("Confirm this cell", "Confirm these {n} cells", tiles.length), tr("Enter"), confirm);
  confirmButton.className = "primary";
  const verdictButtons = data.verdicts.map(({ verdict, name, key }) => keyButton(name, key, (event) => event.detail > 1 || mark(event, verdict)));
  const closeButton = make("button", { className: "close", onclick: putVerdictsAway }, tr("Close"));
  if (isFirstDraw) root.append(turnstile.status);
  grid.replaceChildren(...tiles);
  verdictKeys.replaceChildren(...verdictButtons, keyButton(tr("Look closer"), "L", open), closeButton);
  pageKeys.replaceChildren(confirmButton);

  function draw() {
    data.cells.forEach((cell, at) => {
      const changed = verdictOf(cell) !== data.proposed;
      tiles[at].classList.toggle("current", at === root.current);
      tiles[at].classList.toggle("changed", changed);
      tiles[at].lastChild.textContent = changed ? `✎ ${nameOf(verdictOf(cell))}` : cell.caption;
    });
    confirmButton.disabled = !turnstile.isOpen();
  }

  const verdictsCoverThePage = () => closeButton.offsetWidth > 0;

  function select(index) {
    root.current = Math.max(0, Math.min(tiles.length - 1, index));
    root.classList.add("choosing");
    grid.focus({ preventScroll: true });
    if (verdictsCoverThePage()) tiles[root.current].scrollIntoView({ block: "nearest" });
    draw();
  }

  function putVerdictsAway() {
    if (verdictsCoverThePage()) turnstile.show(page, LOOK_MS, true); // Confirm may lie under the finger
    root.classList.remove("choosing");
    grid.focus({ preventScroll: true });
    draw();
  }

  function mark(event, verdict) {
    if (!turnstile.admits(event)) return;
    sessionStorage.setItem(slot(data.cells[root.current]), verdict);
    putVerdictsAway();
  }

  function open() {
    setTriggerValue("opened", data.cells[root.current].id);
  }

  function confirm(event) {
    const ticket = turnstile.pass(event);
    if (!ticket) return;
    const verdicts = data.cells.map((cell) => [cell.id, cell.revision, verdictOf(cell)]);
    setTriggerValue("given", { ticket, specimen: data.specimen, verdicts });
    draw();
  }

  turnstile.update(data, draw);
  turnstile.show(page, LOOK_MS);
  draw();
  if (isNewPage) root.scrollIntoView(); // to the top, from the last page's Confirm
  if (isFirstDraw && !isTextBox(document.activeElement)) grid.focus({ preventScroll: true });
  return listenToKeys(root, (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    const chosen = data.verdicts.find(({ key }) => key.toLowerCase() === keyOf(event));
    if (step) select(root.current + step);
    else if (chosen) mark(event, chosen.verdict);
    else if (event.key === "Enter" && !event.composedPath()[0].closest?.(CONTROLS)) confirm(event);
    else if (keyOf(event) === "l") open();
    else return;
    event.preventDefault();
  });
}
