// A page of flagged cells. Corrections stay in the browser, through a refresh, until it is confirmed.
const SETTLE_MS = 400; // a second press of Enter must not confirm a page that nobody has seen

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".gallery");
  // Not by revision, so that undoing a page keeps its corrections; the picture tells stores apart.
  const slot = (cell) => `verdict:${cell.id}:${cell.picture.length}`;
  const verdictOf = (cell) => sessionStorage.getItem(slot(cell)) ?? cell.proposed;
  const page = data.cells.map(slot).join();
  const columns = () => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  let current = root.dataset.page === page ? Number(root.dataset.current) : 0;
  root.dataset.page = page;

  const tiles = data.cells.map((cell, index) => {
    const picture = make("div", {}, make("img", { src: cell.picture, alt: `Cell ${cell.id}` }));
    const tile = make("figure", { onclick: () => select(index), ondblclick: open }, picture, make("figcaption"));
    tile.dataset.cell = cell.id;
    return tile;
  });
  const grid = make("div", { className: "tiles" }, ...tiles);
  const button = (name, key, onclick) => make("button", { onclick }, name, " ", make("kbd", {}, key));
  const confirmButton = Object.assign(button(`Confirm these ${tiles.length}`, "Enter", confirm), { className: "confirm", disabled: true });
  const verdictButtons = Object.entries(data.keys).map(([verdict, key]) => button(data.names[verdict], key, () => mark(verdict)));
  root.replaceChildren(grid, make("div", { className: "verdicts" }, ...verdictButtons, button("Look closer", "L", open), confirmButton));
  const settle = setTimeout(() => (confirmButton.disabled = false), SETTLE_MS);

  function select(index) {
    root.dataset.current = current = Math.max(0, Math.min(tiles.length - 1, index));
    data.cells.forEach((cell, at) => {
      const changed = verdictOf(cell) !== cell.proposed;
      tiles[at].classList.toggle("current", at === current);
      tiles[at].classList.toggle("changed", changed);
      tiles[at].lastChild.textContent = changed ? `✎ ${data.names[verdictOf(cell)]}` : `${data.names[cell.proposed]} ${cell.score}`;
    });
  }

  function mark(verdict) {
    sessionStorage.setItem(slot(data.cells[current]), verdict);
    select(current);
  }

  function open() {
    setTriggerValue("opened", data.cells[current].id);
  }

  function confirm() {
    if (confirmButton.disabled) return;
    confirmButton.disabled = true;
    setTriggerValue("confirmed", data.cells.map((cell) => [cell.id, cell.revision, verdictOf(cell)]));
  }

  function onKey(event) {
    const target = event.composedPath()[0];
    if (!root.isConnected || event.ctrlKey || event.metaKey || event.altKey || target.matches?.("input, textarea")) return;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns(), ArrowDown: columns() }[event.key];
    const verdict = Object.keys(data.keys).find((name) => data.keys[name] === event.key.toUpperCase());
    if (step) select(current + step);
    else if (verdict) mark(verdict);
    else if (event.key === "Enter") confirm();
    else if (event.key.toUpperCase() === "L") open();
    else return;
    event.preventDefault();
  }

  select(current);
  root.release?.();
  addEventListener("keydown", onKey);
  root.release = () => {
    removeEventListener("keydown", onKey);
    clearTimeout(settle);
  };
  return () => root.release();
}
