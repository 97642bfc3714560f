// Put before each component's own script.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

const isTextBox = (element) => element?.matches?.("textarea, input:not([type=checkbox], [type=radio], [type=file])");
const isShortcut = (event) => !(event.ctrlKey || event.metaKey || event.altKey || isTextBox(event.composedPath()[0]));
// A letter in lower case. A digit is read by its place, since an AZERTY keyboard needs Shift for it.
const keyOf = (event) => event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();

// A click on it does not take the focus, so that Enter keeps its meaning.
function keyButton(name, key, onclick) {
  return make("button", { onclick, onmousedown: (event) => event.preventDefault() }, name, " ", make("kbd", {}, key));
}

// For as long as a component is on the page. Returns the function that ends it.
function listenToKeys(root, onKey) {
  root.stopListening?.();
  const listener = (event) => root.isConnected && isShortcut(event) && onKey(event);
  addEventListener("keydown", listener);
  root.stopListening = () => removeEventListener("keydown", listener);
  return () => {
    root.stopListening();
    delete document.body.dataset.unanswered;
  };
}

// Lets a verdict through only on what has been on screen long enough to be seen, and only once
// the server has answered the last one.
class Turnstile {
  static SURPRISE_MS = 900; // after a refusal, which has to be read
  static PATIENCE_MS = 15000;

  status = make("div", { className: "status", role: "status" });
  #opensAt = Infinity;

  // Takes the server's latest data. `redraw` is called whenever the turnstile opens or closes.
  update(data, redraw) {
    const refused = this.refusals !== undefined && this.refusals !== data.refusals;
    Object.assign(this, { redraw, refusals: data.refusals });
    if (this.ticket === data.answered) this.#answered();
    if (refused) this.show(this.subject, Turnstile.SURPRISE_MS, true);
  }

  // Says what is about to be painted. The wait runs from that frame.
  show(subject, waitMs, afresh = false) {
    if (subject === this.subject && !afresh) return;
    const wait = (this.wait = { ms: Math.max(waitMs, this.#opensAt === Infinity ? (this.wait?.ms ?? 0) : 0) });
    this.subject = subject;
    this.#opensAt = Infinity;
    requestAnimationFrame(() => setTimeout(() => {
      if (wait !== this.wait) return;
      this.#opensAt = performance.now() + wait.ms;
      setTimeout(() => this.redraw(), wait.ms + 5);
    }));
  }

  // A busy browser handles a key late, so it is judged by the moment at which it was pressed.
  isOpen(time = performance.now()) {
    return !this.ticket && time >= this.#opensAt;
  }

  // Says so if a press is refused.
  admits(event) {
    const isOpen = this.isOpen(event.timeStamp);
    this.status.textContent = isOpen ? "" : tr("That came too soon and was not taken. Give it again.");
    return isOpen;
  }

  // Returns the ticket to send with the verdict, or nothing if the press is refused.
  pass(event) {
    if (!this.admits(event)) return null;
    document.body.dataset.unanswered = this.ticket = String(Math.random());
    this.patience = setTimeout(() => {
      this.#answered();
      this.status.textContent = tr("The server has not answered, so your last verdict may not be saved. Reload the page.");
      this.redraw();
    }, Turnstile.PATIENCE_MS);
    return this.ticket;
  }

  #answered() {
    clearTimeout(this.patience);
    this.ticket = undefined;
    delete document.body.dataset.unanswered;
  }
}
