// A real table, which a keyboard and a screen reader can use. A row with a value can be chosen.
const FIT_A_PHONE = 3; // with more columns than this, each row is a card on a narrow screen

export default function ({ data, parentElement, setTriggerValue }) {
  const table = make("table", { className: data.columns.length > FIT_A_PHONE ? "wide" : "" });
  table.createTHead().insertRow().append(...data.columns.map((name) => make("th", {}, name)));
  const body = table.createTBody();
  data.rows.forEach((texts, index) => {
    const row = body.insertRow();
    texts.forEach((text, column) => {
      const cell = row.insertCell();
      cell.dataset.column = data.columns[column];
      cell.className = data.styles?.[index][data.columns[column]] ?? "";
      if (text) cell.append(make("span", {}, text));
    });
    if (!data.values) return;
    const choose = () => setTriggerValue("chosen", data.values[index]);
    Object.assign(row, { tabIndex: 0, onclick: choose });
    row.addEventListener("keydown", (event) => event.key === "Enter" && choose());
  });
  parentElement.querySelector(".table").replaceChildren(table);
}
