// A specimen's fields as thumbnails, of which there can be thousands. Only those in view are fetched.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".strip");
  const [previous, row, next, filter] = root.children;
  if (root.specimen !== data.specimen) {
    Object.assign(root, { specimen: data.specimen, buttons: new Map(), shown: null, asked: null });
    row.replaceChildren();
  }
  // Clicks can come faster than the server answers, so the last one stands until it has.
  if (root.asked === data.shown) root.asked = null;
  const shown = () => root.asked ?? data.shown;

  data.fields.forEach((field, index) => {
    if (!root.buttons.has(field.id)) {
      const picture = make("img", { loading: "lazy", src: `/field/thumbnail/${field.id}`, alt: "" });
      const labels = [make("span", { className: "number" }), make("span", { className: "cells" })];
      root.buttons.set(field.id, row.appendChild(make("button", {}, picture, ...labels)));
    }
    const button = root.buttons.get(field.id);
    const [, place, cells] = button.children;
    Object.assign(button, { ariaLabel: tr("Field {n}", { n: index + 1 }), className: field.excluded ? "excluded" : "", onclick: () => choose(field) });
    place.textContent = index + 1;
    cells.textContent = field.waiting ? `? ${field.waiting}` : field.parasites ? `✓ ${field.parasites}` : "";
    cells.style.background = cells.textContent && data.colours[field.waiting ? "waiting" : "parasites"];
  });

  const isOffered = (field) => filter.ariaPressed === "false" || field.waiting || field.parasites || field.id === shown();

  function neighbour(step) {
    const offered = data.fields.filter(isOffered);
    return offered[offered.findIndex((field) => field.id === shown()) + step];
  }

  function choose(field) {
    if (!field || field.id === shown()) return;
    root.asked = field.id;
    setTriggerValue("chosen", [data.specimen, field.id]);
    draw();
  }

  function draw() {
    for (const field of data.fields) {
      Object.assign(root.buttons.get(field.id), { hidden: !isOffered(field), ariaCurrent: field.id === shown(), tabIndex: field.id === shown() ? 0 : -1 });
    }
    previous.disabled = !neighbour(-1);
    next.disabled = !neighbour(1);
    if (root.shown === shown()) return; // a new field must not scroll the strip
    root.shown = shown();
    const current = root.buttons.get(shown());
    const [left, width] = [current.offsetLeft - row.scrollLeft, current.offsetWidth];
    if (left < 0 || left + width > row.clientWidth) row.scrollLeft = current.offsetLeft - (row.clientWidth - width) / 2;
  }

  previous.onclick = () => choose(neighbour(-1));
  next.onclick = () => choose(neighbour(1));
  filter.onclick = () => {
    filter.ariaPressed = filter.ariaPressed === "false";
    root.shown = null;
    draw();
  };
  draw();
  return listenToKeys(root, (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.composedPath()[0].closest?.("[role=tab], [role=radio]")) choose(neighbour(step));
  });
}
