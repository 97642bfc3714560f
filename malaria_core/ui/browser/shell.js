// On every page: one press is one action, an idle screen does not stay readable, and Streamlit
// speaks the reader's language.
const BOUNCE_MS = 250;
// Streamlit's own shortcuts stop working while a switch has the focus.
const SHORTCUTS = { g: ".st-key-gradcam input", v: ".st-key-view button", z: "[class*=st-key-undo_] button" };

// Streamlit's own words, which it has only in English, and the places where it shows them.
const WORDS = new Map(Object.entries({
  "Skip to main content": tr("Skip to main content"),
  "Press Enter to apply": tr("Press Enter to apply"),
  "Press Enter to submit form": tr("Press Enter to submit form"),
  "Choose an option": tr("Choose"),
  "No results": tr("No results"),
  "Select all": tr("Select all"),
  Upload: tr("Upload"),
  Time: tr("Time"),
  yyyy: tr("yyyy"),
  dd: tr("dd"),
}));
const PLACES = `[data-testid=stSkipToContent], [data-testid=InputInstructions], [role=listbox][data-empty],
  [data-testid=stMultiSelectDropdown], [data-testid=stFileUploaderDropzone] button,
  [data-testid=stDateTimeInputPopoverTime], [role=spinbutton][data-placeholder]`;

function translateStreamlit() {
  for (const box of document.querySelectorAll("[role=combobox][placeholder]")) {
    box.placeholder = WORDS.get(box.placeholder) ?? box.placeholder;
  }
  for (const place of document.querySelectorAll(PLACES)) {
    const texts = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const word = WORDS.get(texts.currentNode.data);
      if (word && word !== texts.currentNode.data) texts.currentNode.data = word;
    }
  }
}

export default function () {
  document.documentElement.lang = LANGUAGE;
  window.malariaWords?.disconnect();
  if (LANGUAGE !== "en") {
    window.malariaWords = new MutationObserver(translateStreamlit);
    window.malariaWords.observe(document.body, { subtree: true, childList: true, characterData: true });
    translateStreamlit();
  }

  if (window.malariaShell) return;
  window.malariaShell = true;

  // The second click of a double click would land on the next cell's button.
  addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest?.(".stButton, .stFormSubmitButton")) swallow(event);
  }, true);

  // A page is redrawn from the top. Until that ends, the last specimen's widgets are still there,
  // under the new one's name. They are hidden, and take no key.
  let shown;
  new MutationObserver(() => {
    const specimen = document.querySelector("[data-specimen]")?.dataset.specimen;
    const changed = shown !== undefined && specimen !== undefined && specimen !== shown;
    const isRedrawing = Boolean(document.querySelector('[data-testid="stMain"] [data-stale="true"]'));
    document.body.toggleAttribute("data-switching", isRedrawing && (changed || "switching" in document.body.dataset));
    shown = specimen ?? shown;
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-stale"] });
  addEventListener("keydown", (event) => "switching" in document.body.dataset && isShortcut(event) && swallow(event), true);

  let last = {};
  addEventListener("pointerdown", () => (last = {}), true);
  addEventListener("keydown", (event) => {
    if (!isShortcut(event) || !(event.key.length === 1 || event.key === "Enter")) return;
    if (document.querySelector(".st-key-counter")) return; // there, quick presses of one key all count
    const bounced = event.key === last.key && event.timeStamp - last.timeStamp < BOUNCE_MS;
    if (!bounced) last = event;
    const control = document.querySelector(SHORTCUTS[keyOf(event)] ?? ":not(*)");
    if (event.repeat || bounced || control) swallow(event);
    if (!event.repeat && !bounced && !document.body.dataset.unanswered) control?.click();
  }, true);

  // A list that has been chosen from hands the keys back to the page.
  const leaveSpecimenBox = () => setTimeout(() => document.querySelector(".st-key-specimen_box :focus")?.blur(), 50);
  addEventListener("click", (event) => event.target.closest?.("[role=option]") && leaveSpecimenBox(), true);
  addEventListener("keyup", (event) => event.key === "Enter" && leaveSpecimenBox(), true);

  // An English browser drops a decimal comma without a word, and 7,5 would become 75.
  addEventListener("beforeinput", (event) => {
    if (event.target.type !== "number" || !event.data?.includes(",")) return;
    event.preventDefault();
    document.execCommand("insertText", false, event.data.replace(",", "."));
  }, true);

  // A phone's menu covers the page that was chosen from it.
  const closeMenu = () => document.querySelector("[data-testid=stSidebarCollapseButton] button").click();
  addEventListener("click", (event) => event.target.closest?.("[data-testid=stSidebarNavLink]") && closeMenu());

  setInterval(async () => {
    const answer = await fetch("/signed-in").catch(() => null);
    if (answer?.status === 401) location.assign("/sign-in");
  }, 10000);
}
