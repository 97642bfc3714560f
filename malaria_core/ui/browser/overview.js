// A scan's tiles at their places. Each is a button that opens its field.
export default function ({ data, parentElement, setTriggerValue }) {
  const sheet = parentElement.querySelector(".overview");
  const share = (part, whole) => `${(100 * part) / whole}%`;
  sheet.style.setProperty("--shape", data.width / data.height);
  const drawn = new Map([...sheet.children].map((tile) => [tile.field, tile]));
  sheet.replaceChildren(...data.tiles.map(({ id, number, box: [left, top, width, height], excluded }) => {
    const tile = drawn.get(id) ?? make("button", { field: id, title: tr("Part of the scan: field {number}", { number }) }, make("img", { src: `/field/thumbnail/${id}`, alt: "", loading: "lazy" }));
    Object.assign(tile.style, { left: share(left, data.width), top: share(top, data.height), width: share(width, data.width), height: share(height, data.height) });
    tile.className = `${id === data.shown ? "shown" : ""} ${excluded ? "excluded" : ""}`;
    tile.onclick = () => setTriggerValue("chosen", [data.specimen, id]);
    return tile;
  }));
}
