// A real table, which a keyboard and a screen reader can use. A row with a value can be chosen.
export default function ({ data, parentElement, setTriggerValue }) {
  const table = document.createElement("table");
  table.createTHead().insertRow().append(...data.columns.map((name) => make("th", {}, name)));
  const body = table.createTBody();
  data.rows.forEach((texts, index) => {
    const row = body.insertRow();
    for (const text of texts) row.insertCell().textContent = text;
    if (!data.values) return;
    const choose = () => setTriggerValue("chosen", data.values[index]);
    Object.assign(row, { tabIndex: 0, onclick: choose });
    row.addEventListener("keydown", (event) => event.key === "Enter" && choose());
  });
  parentElement.querySelector(".table").replaceChildren(table);
}
