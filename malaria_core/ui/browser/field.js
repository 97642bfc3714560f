// A field that zooms and pans. A click picks a cell or, when marking, sets or removes a mark.
const SLOP_PX = { mouse: 5, touch: 12, pen: 8 }; // a pointer that moves less than this has clicked

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const style = (cell) => `${cell.bold ? "flagged" : ""} ${cell.dashed ? "uncounted" : ""}`;

// The middle of one pointer or two, and how far apart they are.
function grip(pointers) {
  const [first, second = first] = pointers.values();
  const span = Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  return { clientX: (first.clientX + second.clientX) / 2, clientY: (first.clientY + second.clientY) / 2, span };
}

export default function ({ data, parentElement, setTriggerValue }) {
  const find = (selector) => parentElement.querySelector(selector);
  const svg = find("svg");
  const keepView = (view) => data.digest && sessionStorage.setItem("field view", JSON.stringify({ digest: data.digest, ...view }));
  if (svg.dataset.field !== String(data.field)) {
    svg.dataset.field = data.field;
    // The view of the last outlined field outlives a visit to another page.
    const last = JSON.parse(sessionStorage.getItem("field view"));
    const kept = data.digest && last?.digest === data.digest ? last : { box: data.box };
    if (kept.wasPicked) svg.scrollIntoView({ block: "nearest" }); // on a phone, it is far down
    keepView({ box: kept.box });
    Object.assign(svg, { box: kept.box, marks: [], unanswered: false, pointers: new Map() });
  }
  // The server's marks are taken once it has heard of the last click.
  svg.unanswered &&= JSON.stringify(data.marks) !== JSON.stringify(svg.marks);
  if (data.marks && !svg.unanswered) svg.marks = data.marks;

  const outlines = data.cells.flatMap((cell) => [
    draw("polygon", { points: cell.outline.join(" "), stroke: cell.colour, class: style(cell) }, draw("title", {}, cell.title)),
    cell.tag ? draw("text", { x: cell.x, y: cell.y - 0.7 * data.diameter, "font-size": 0.36 * data.diameter }, cell.tag) : "",
  ]);
  const marks = draw("g", {});
  const href = `/field/${data.field}`;
  const picture = find(`image[href="${href}"]`) ?? draw("image", { href, width: data.width, height: data.height, preserveAspectRatio: "none" });
  svg.replaceChildren(picture, draw("g", {}, ...outlines), marks);

  function show() {
    svg.setAttribute("viewBox", svg.box.join(" "));
    svg.classList.toggle("zoomed", svg.box[2] < 0.99 * data.box[2]);
    marks.replaceChildren(...svg.marks.map(([cx, cy]) => draw("circle", { cx, cy, r: 0.6 * data.diameter, stroke: "#D55E00" })));
    find(".submit").textContent = tr("Submit with {n} marked", { n: svg.marks.length });
  }

  function look(box) {
    svg.box = box;
    keepView({ box });
    show();
  }

  function zoom(factor, centre) {
    const [left, top, width, height] = svg.box;
    const { x, y } = centre ?? { x: left + width / 2, y: top + height / 2 };
    if (width * factor < 2 * data.diameter || width * factor > 3 * data.width) return;
    look([x - (x - left) * factor, y - (y - top) * factor, width * factor, height * factor]);
  }

  const report = (event) => setTriggerValue(event, { field: data.field, marks: svg.marks });

  function click({ x, y }) {
    if (x < 0 || y < 0 || x >= data.width || y >= data.height) return;
    const place = [Math.floor(x), Math.floor(y)];
    if (data.mode === "pick") {
      keepView({ box: svg.box, wasPicked: true });
      setTriggerValue("picked", [data.field, ...place]);
    }
    if (!data.mode.startsWith("mark")) return;
    const others = svg.marks.filter((mark) => Math.hypot(mark[0] - x, mark[1] - y) > 0.5 * data.diameter);
    svg.marks = others.length < svg.marks.length ? others : [...others, place];
    show();
    if (data.mode !== "mark-at-once") return;
    svg.unanswered = true;
    report("changed");
  }

  const under = (point) => new DOMPoint(point.clientX, point.clientY).matrixTransform(svg.getScreenCTM().inverse());
  svg.onpointerdown = (event) => {
    if (event.button) return;
    svg.pointers.set(event.pointerId, event);
    svg.mayBeClick = svg.pointers.size === 1;
  };
  svg.onpointermove = (event) => {
    const last = svg.pointers.get(event.pointerId);
    if (!last) return;
    svg.mayBeClick &&= Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) <= SLOP_PX[event.pointerType];
    const scrollsThePage = event.pointerType === "touch" && svg.pointers.size === 1 && !svg.matches(".zoomed");
    if (svg.mayBeClick || scrollsThePage) return;
    const before = grip(svg.pointers);
    const now = grip(svg.pointers.set(event.pointerId, event));
    const [from, to] = [under(before), under(now)];
    look([svg.box[0] + from.x - to.x, svg.box[1] + from.y - to.y, svg.box[2], svg.box[3]]);
    if (before.span && now.span) zoom(before.span / now.span, from);
  };
  svg.onpointerup = (event) => {
    const pressed = svg.pointers.get(event.pointerId);
    if (svg.pointers.delete(event.pointerId) && svg.mayBeClick) click(under(pressed));
  };
  svg.onpointerleave = svg.onpointercancel = (event) => svg.pointers.delete(event.pointerId);
  // Two fingers belong to the field, even while one scrolls the page.
  svg.keepPinch ??= (event) => event.touches.length > 1 && event.preventDefault();
  svg.addEventListener("touchmove", svg.keepPinch, { passive: false });
  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.2 : 1 / 1.2, under(event));
  };
  find(".in").onclick = () => zoom(1 / 1.5);
  find(".out").onclick = () => zoom(1.5);
  find(".fit").onclick = () => look(data.box);
  Object.assign(find(".outlines"), { hidden: !data.cells.length, onclick: () => svg.classList.toggle("bare") });
  Object.assign(find(".submit"), {
    hidden: data.mode !== "mark",
    onclick: (event) => event.detail > 1 || report("submitted"),
  });
  show();
}
