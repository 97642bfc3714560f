// On every page: one press is one action, and an idle screen does not stay readable.
export default function () {
  if (window.malariaShell) return;
  window.malariaShell = true;

  const typing = (event) => event.composedPath()[0].matches?.("textarea, input:not([type=checkbox], [type=radio])");
  const swallow = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };

  // The second click of a double click would land on the next cell's button.
  addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest?.(".stButton, .stFormSubmitButton")) swallow(event);
  }, true);

  addEventListener("keydown", (event) => {
    if (typing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.repeat && (event.key.length === 1 || event.key === "Enter")) swallow(event);
    else if (event.key.toLowerCase() === "g") document.querySelector(".st-key-gradcam input")?.click();
    else if (event.key.toLowerCase() === "n" && document.querySelector(".st-key-note input")) {
      document.querySelector(".st-key-note input").focus();
      swallow(event);
    }
  }, true);

  // Enter ends a note and hands the keys back to the verdicts.
  addEventListener("keyup", (event) => {
    if (["Enter", "Escape"].includes(event.key) && event.target.closest?.(".st-key-note")) event.target.blur();
  });

  setInterval(async () => {
    const answer = await fetch("/signed-in").catch(() => null);
    if (answer?.status === 401) location.assign("/sign-in");
  }, 10000);
}
