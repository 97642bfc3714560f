// A field that zooms and pans. A click picks a cell or, when marking, sets or removes a mark.
function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const style = (cell) => `${cell.bold ? "flagged" : ""} ${cell.dashed ? "uncounted" : ""}`;

export default function ({ data, parentElement, setTriggerValue }) {
  const find = (selector) => parentElement.querySelector(selector);
  const svg = find("svg");
  if (svg.dataset.field !== String(data.field)) {
    svg.dataset.field = data.field;
    Object.assign(svg, { box: data.box, marks: [], unanswered: false, grip: null });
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
    marks.replaceChildren(...svg.marks.map(([cx, cy]) => draw("circle", { cx, cy, r: 0.6 * data.diameter, stroke: "#D55E00" })));
    find(".submit").textContent = `Submit with ${svg.marks.length} marked`;
  }

  function zoom(factor, centre) {
    const [left, top, width, height] = svg.box;
    const { x, y } = centre ?? { x: left + width / 2, y: top + height / 2 };
    if (width * factor < 2 * data.diameter || width * factor > 3 * data.width) return;
    svg.box = [x - (x - left) * factor, y - (y - top) * factor, width * factor, height * factor];
    show();
  }

  const report = (event) => setTriggerValue(event, { field: data.field, marks: svg.marks });

  function click({ x, y }) {
    if (x < 0 || y < 0 || x >= data.width || y >= data.height) return;
    const place = [Math.floor(x), Math.floor(y)];
    if (data.mode === "pick") setTriggerValue("picked", [data.field, ...place]);
    if (!data.mode.startsWith("mark")) return;
    const others = svg.marks.filter((mark) => Math.hypot(mark[0] - x, mark[1] - y) > 0.5 * data.diameter);
    svg.marks = others.length < svg.marks.length ? others : [...others, place];
    show();
    if (data.mode !== "mark-at-once") return;
    svg.unanswered = true;
    report("changed");
  }

  const under = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  svg.onpointerdown = (event) => (svg.grip = event.button ? null : { at: under(event), x: event.clientX, y: event.clientY });
  svg.onpointerleave = () => (svg.grip = null);
  svg.onpointermove = (event) => {
    if (!svg.grip || !(svg.grip.dragged ||= Math.hypot(event.clientX - svg.grip.x, event.clientY - svg.grip.y) > 5)) return;
    const now = under(event);
    svg.box = [svg.box[0] + svg.grip.at.x - now.x, svg.box[1] + svg.grip.at.y - now.y, svg.box[2], svg.box[3]];
    show();
  };
  svg.onpointerup = () => {
    if (svg.grip && !svg.grip.dragged) click(svg.grip.at);
    svg.grip = null;
  };
  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.2 : 1 / 1.2, under(event));
  };
  find(".in").onclick = () => zoom(1 / 1.5);
  find(".out").onclick = () => zoom(1.5);
  find(".fit").onclick = () => show((svg.box = data.box));
  Object.assign(find(".outlines"), { hidden: !data.cells.length, onclick: () => svg.classList.toggle("bare") });
  Object.assign(find(".submit"), {
    hidden: data.mode !== "mark",
    onclick: (event) => event.detail > 1 || report("submitted"),
  });
  show();
}
