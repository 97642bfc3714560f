// A barcode scanner types what it reads, and then Enter. In the two boxes that it fills, Enter
// moves on to the next box, so that a specimen is not registered without its patient.
const FORM = ".st-key-registration";
const box = (name) => document.querySelector(`${FORM} [class*="_${name}"] input`);

function moveOn(event) {
  if (event.key !== "Enter" || !event.target.closest?.(FORM)) return;
  const next = new Map([[box("accession"), "patient"], [box("patient"), "ward"]]).get(event.target);
  if (!next) return;
  swallow(event);
  box(next).focus();
}

export default function ({ data }) {
  window.moveOnAfterScan ??= moveOn;
  addEventListener("keydown", window.moveOnAfterScan, true);
  // After a registration, the next label can be scanned at once.
  if (data.registered > (window.registeredBefore ?? data.registered)) box("accession")?.focus();
  window.registeredBefore = data.registered;
}
