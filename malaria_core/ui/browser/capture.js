// The capture page: it takes frames by itself, and stops whenever the slide may have been changed.
const LOOK_MS = 60;
const STATE_MS = 700;
const SLIDE_GONE_MS = 2000;
const IDLE_MS = 30000;

const [video, button, choice, bar, accession, advice, problem, count, remark] = ["video", "button", "select", "progress", "#accession", "#advice", "#problem", "#count", "#remark"].map((part) => document.querySelector(part));
const complete = new Set(); // the films of which it has been said that there is enough
let [state, outbox, finder, run] = [];
let [isOver, isOnline, isCovered] = [false, true, false];

function advise(text, tone = "") {
  if (advice.textContent !== text) Object.assign(advice, { textContent: text, className: tone });
}

function signal(pitch, ms) {
  navigator.vibrate?.(ms);
  beep(pitch, ms / 1000);
}

function draw() {
  const waiting = outbox?.keys.length ?? 0;
  const kept = trn("{n:,} picture waits on this device.", "{n:,} pictures wait on this device.", waiting);
  if (isOver) remark.textContent = waiting ? `${kept} ${tr("Open a new code for this specimen to send them.")}` : "";
  else if (!isOnline) remark.textContent = `${tr("There is no connection. You can go on.")} ${kept}`;
  else remark.textContent = state?.refusal || (isCovered ? tr("You have been here before. Move to new ground.") : "");
  button.hidden = isOver || !outbox || !video.videoWidth;
  button.textContent = run ? tr("Pause") : tr("The slide is {accession}: start", state ?? { accession: "" });
  if (!state) return;
  accession.textContent = state.accession;
  count.textContent = state.count;
  bar.value = state.share;
}

function start() {
  wakeAudio();
  run = { activeAt: performance.now(), seenAt: Infinity, awake: navigator.wakeLock?.request().catch(() => null) };
  draw();
}

function pause(text, tone) {
  if (!run) return;
  run.awake?.then((lock) => lock?.release());
  run = null;
  finder.leave();
  advise(text, tone);
  draw();
}

function end(reason) {
  isOver = true;
  pause("");
  advise("");
  problem.textContent = reason;
  stopCamera(video);
  draw();
}

function take(jpeg) {
  if (run) run.activeAt = performance.now();
  signal(880, 40);
  jpeg.then((blob) => outbox.add(blob)).catch(() => end(tr("This device has no room to keep a picture. Free some space, and open the code again.")));
}

function look() {
  if (!run || !video.videoWidth) return;
  const time = performance.now();
  const seen = finder.look(time);
  if (seen !== "empty") run.seenAt = time;
  if (time - run.seenAt > SLIDE_GONE_MS || time - run.activeAt > IDLE_MS) {
    signal(330, 400);
    pause(tr("Paused. Check that the slide is still the same."), "poor");
  } else if (seen === "taken") advise(state.isBlurred ? tr("Focus") : tr("Move on"), state.isBlurred ? "poor" : "good");
  else if (seen === "moving") advise(tr("Hold still"));
  else advise(tr("Focus"), "poor");
}

function heard(answer) {
  isOnline = answer.status !== 0;
  isCovered = answer.new === undefined ? isCovered : !answer.new;
  if ([403, 409].includes(answer.status)) return end(answer.problem);
  if (!isOver && "new" in answer) problem.textContent = "";
  if (answer.problem) problem.textContent = answer.problem;
  draw();
}

async function follow() {
  while (!isOver) {
    const answer = await ask("state");
    if (answer.status === 200) {
      state = answer;
      outbox ??= await Outbox.open(state.owner, heard);
      if (state.replaced) end(tr("The computer has gone on to another code. Open that one."));
      else if (!finder) showCamera();
      if (state.share < 1) complete.delete(state.film);
      else if (!complete.has(state.film)) {
        complete.add(state.film);
        if (run) signal(1320, 700);
        pause("");
        advise(tr("That is enough"), "good");
      }
    }
    if (state || answer.status) heard(answer);
    await sleep(STATE_MS);
  }
}

function showCamera() {
  finder ??= new ViewFinder(video, take);
  // More than any camera has, so that the browser takes the largest size that it offers.
  startCamera(video, choice, { width: 5120, height: 4096, resizeMode: "none" }).catch(() => {
    problem.textContent = tr("The camera cannot be used. Allow this page to use it, and load the page again.");
  });
}

document.documentElement.lang = LANGUAGE;
button.onclick = (event) => event.detail > 1 || (run ? pause(tr("Paused")) : start());
choice.onchange = () => isOver || showCamera();
video.onloadeddata = draw;
addEventListener("hashchange", () => location.reload()); // a new code for the same specimen
addEventListener("beforeunload", (event) => !isOver && outbox?.keys.length && event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden && pause(tr("Paused")));
setInterval(look, LOOK_MS);
follow();
