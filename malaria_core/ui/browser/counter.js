// The eyepiece counter. A press shows at once, and is kept in the browser until the server has it.
// The reader's eyes are at the microscope, so each press has its own tone.
const PADS = [
  { press: "p", name: tr("Parasite"), undo: tr("Undo parasite"), keys: ["P", "1"], colour: "#D55E00", tone: 880 },
  { press: "g", name: tr("Gametocyte"), undo: tr("Undo gametocyte"), keys: ["G", "4"], colour: "#009E73", tone: 660 },
  { press: "w", name: tr("White cell"), undo: tr("Undo white cell"), keys: ["W", "0"], colour: "#0072B2", tone: 440 },
  { press: "f", name: tr("Next field"), undo: tr("Undo next field"), keys: ["N", " "], colour: "#555555", tone: 260 },
];
const UNDO = { press: "z", keys: ["Z", "BACKSPACE"], tone: 160 };
const RETRY_MS = 1500;
const counts = new Map();

// One for each user and specimen. It goes on sending after the page has moved to another.
class Count {
  problem = "";
  #sending = false;

  constructor(slot) {
    this.slot = slot;
    // A key for each batch, so that two tabs never write over each other's.
    const kept = Object.keys(localStorage).filter((key) => key.startsWith(slot)).sort();
    this.unsent = kept.map((key) => JSON.parse(localStorage.getItem(key)));
  }

  get presses() {
    const waiting = this.unsent.filter(({ batch }) => !this.state.batches.includes(batch));
    const apply = (standing, press) => (press === UNDO.press ? standing.slice(0, -1) : standing + press);
    return waiting.map(({ presses }) => presses).reduce(apply, this.state.presses);
  }

  add(press, { user, seen: [specimen, revision] }) {
    this.time = Math.max(Date.now(), (this.time ?? 0) + 1);
    const batch = { user, specimen, revision, presses: press, batch: `${this.time}-${Math.random().toString(36).slice(2)}` };
    localStorage.setItem(this.slot + batch.batch, JSON.stringify(batch));
    this.unsent.push(batch);
    this.problem = this.refused ? "" : this.problem;
    this.send();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.unsent.length) {
      const [batch] = this.unsent;
      // Another tab may have sent it meanwhile.
      if (localStorage.getItem(this.slot + batch.batch) && !(await this.#delivered(batch))) {
        this.onChange();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      localStorage.removeItem(this.slot + this.unsent.shift().batch);
      this.onChange();
    }
    this.#sending = false;
  }

  // Whether the server has answered for good, by taking the batch or by refusing it.
  async #delivered(batch) {
    const answer = await fetch(`/presses?${new URLSearchParams({ ...batch, language: LANGUAGE })}`, { method: "POST" }).catch(() => null);
    const said = await answer?.json().catch(() => null);
    this.refused = Boolean(said?.problem) && answer.status < 500;
    if (answer?.ok && said) Object.assign(this, { state: said, problem: "" });
    else if (this.refused) this.problem = tr("Your last press was not counted. {problem} Reload the page.", said);
    else this.problem = tr("The server does not answer. Go on: your presses are kept here, and will be sent.");
    return this.refused || !this.problem;
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".counter");
  const find = (selector) => root.querySelector(selector);
  const slot = JSON.stringify(["count", data.user, data.identity]);
  if (!counts.has(slot)) counts.set(slot, new Count(slot));
  const count = counts.get(slot);
  // A page can be drawn from before the last press. Its list of batches then ends earlier.
  const isOlder = count.revision === data.seen[1] && count.state.batches.at(-1) !== data.state.batches.at(-1) && (!data.state.batches.length || count.state.batches.includes(data.state.batches.at(-1)));
  if (!isOlder) Object.assign(count, { state: data.state, revision: data.seen[1] });
  const sounds = (...tone) => find(".sound input").checked && beep(...tone);

  function press(key) {
    count.add(key.press, data);
    sounds(key.tone);
    draw();
  }

  // The pads stay the same elements, so that a redraw between a finger's down and up loses nothing.
  if (!find(".pads").children.length) {
    find(".pads").append(...PADS.map(({ name, keys, colour }) => {
      const hint = make("kbd", {}, tr("{key} or {other}", { key: keys[0], other: keys[1].trim() || tr("Space") }));
      const pad = make("button", { onmousedown: (event) => event.preventDefault() }, make("b"), make("span", {}, name), hint);
      pad.style.setProperty("--colour", colour);
      return pad;
    }));
  }
  const pads = [...find(".pads").children];
  pads.forEach((pad, index) => (pad.onclick = () => press(PADS[index])));
  if (root.slot !== slot) {
    const box = (stage) => make("input", { type: "checkbox", value: stage, checked: data.named.includes(stage), onclick: ({ target }) => target.blur() });
    find("fieldset span").replaceChildren(...Object.entries(data.stages).map(([stage, name]) => make("label", {}, box(stage), ` ${name}`)));
    Object.assign(root, { slot, advice: count.state.advice, isBegun: data.state.presses !== "" });
  }

  function draw() {
    if (root.slot !== slot) return;
    const { presses, state } = count;
    pads.forEach((pad, index) => {
      pad.firstChild.textContent = presses.split(PADS[index].press).length - 1;
      pad.classList.toggle("last", presses.endsWith(PADS[index].press));
    });
    const last = PADS.find((pad) => presses.endsWith(pad.press));
    find(".undo").replaceChildren(last?.undo ?? tr("Undo"), " ", make("kbd", {}, "Z"));
    find(".undo").disabled = !last;
    find(".finish").disabled = !last || count.unsent.length > 0;
    find(".advice").textContent = `${state.advice} ${state.density}`;
    find(".advice").classList.toggle("stop", state.mayStop);
    find(".status").textContent = count.problem;
    if (state.mayStop && state.advice !== root.advice) sounds(1320, 0.6);
    if (count.refused) sounds(110, 0.4);
    root.advice = state.advice;
    // The banner above says whether a count is under way, and only the server can draw it again.
    const isBegun = state.presses !== "";
    if (isBegun !== root.isBegun) setTriggerValue("begun", isBegun);
    root.isBegun = isBegun;
  }

  Object.assign(find(".undo"), { onclick: () => press(UNDO), onmousedown: (event) => event.preventDefault() });
  find(".sound input").onclick = ({ target }) => target.blur();
  find(".finish").onclick = (event) => {
    const stages = [...root.querySelectorAll("fieldset :checked")].map(({ value }) => value);
    event.target.blur();
    if (event.detail < 2) setTriggerValue("finished", { seen: data.seen, presses: count.presses.length, stages });
  };
  count.onChange = draw;
  draw();
  count.send();
  return listenToKeys(root, (event) => {
    // The number pad counts also while Num Lock is off.
    const typed = event.code.match(/^Numpad(\d)$/)?.[1] ?? keyOf(event).toUpperCase();
    const key = [...PADS, UNDO].find(({ keys }) => keys.includes(typed));
    if (!key) return;
    event.preventDefault();
    if (!event.repeat) press(key);
  });
}
