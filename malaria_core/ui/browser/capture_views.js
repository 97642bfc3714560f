// Telling when the camera's view is new, still and sharp. It must work with no connection, and
// only saves traffic: the server judges each frame's ground and focus again.
const FOCUS_PX = 256;
const SHRINK = 4;
const PATTERN_PX = FOCUS_PX / SHRINK;
const SHAKE_PX = 2;
const MIDDLE = 0.66; // of the shorter side, which lies within an eyepiece's circle
const SAME_VIEW = 0.6;
const STILL_MS = 200;
const SETTLED_MS = 350;
const PATIENCE_MS = 3000; // then the view may just have less in it than the others
const CLEARLY_SHARPER = 1.6;
const LEAST_FOCUS = 0.25; // of the usual
const FAINTEST_DETAIL = 0.5; // grey levels
const DARKEST = 25;

const sampler = Object.assign(document.createElement("canvas"), { width: FOCUS_PX, height: FOCUS_PX }).getContext("2d", { willReadFrequently: true });

function glimpseOf(video) {
  const side = MIDDLE * Math.min(video.videoWidth, video.videoHeight);
  sampler.drawImage(video, (video.videoWidth - side) / 2, (video.videoHeight - side) / 2, side, side, 0, 0, FOCUS_PX, FOCUS_PX);
  const { data } = sampler.getImageData(0, 0, FOCUS_PX, FOCUS_PX);
  const green = (x, y) => data[4 * (y * FOCUS_PX + x) + 1];
  const small = new Float32Array(PATTERN_PX ** 2);
  let [across, down] = [0, 0];
  for (let y = 0; y < FOCUS_PX; y++) {
    for (let x = 0; x < FOCUS_PX; x++) {
      small[Math.floor(y / SHRINK) * PATTERN_PX + Math.floor(x / SHRINK)] += green(x, y) / SHRINK ** 2;
      if (x >= 4) across += (green(x, y) - 2 * green(x - 2, y) + green(x - 4, y)) ** 2;
      if (y >= 4) down += (green(x, y) - 2 * green(x, y - 2) + green(x, y - 4)) ** 2;
    }
  }
  const at = (x, y) => small[Math.min(Math.max(y, 0), PATTERN_PX - 1) * PATTERN_PX + Math.min(Math.max(x, 0), PATTERN_PX - 1)];
  const detail = small.map((level, index) => {
    const [x, y] = [index % PATTERN_PX, Math.floor(index / PATTERN_PX)];
    return level - (at(x - 4, y) + at(x + 4, y) + at(x, y - 4) + at(x, y + 4)) / 4;
  });
  const mean = (values, of = Math.abs) => values.reduce((sum, value) => sum + of(value), 0) / values.length;
  const usual = mean(detail);
  const sharpness = Math.min(across, down);
  return {
    pattern: detail.map((value) => Math.tanh(value / (1.5 * usual + 1e-6))), // so that dust weighs little
    isEmpty: usual < FAINTEST_DETAIL || mean(small) < DARKEST,
    sharpness,
    focus: sharpness / (mean(detail, (value) => value ** 2) + 1e-6), // alike for a full view and a sparse one
  };
}

// Whether two glimpses agree, at any shift that a shaking hand would give.
function isSameView(first, second) {
  for (let down = -SHAKE_PX; down <= SHAKE_PX; down++) {
    for (let across = -SHAKE_PX; across <= SHAKE_PX; across++) {
      let [both, own, theirs] = [0, 0, 0];
      for (let y = SHAKE_PX; y < PATTERN_PX - SHAKE_PX; y++) {
        for (let x = SHAKE_PX; x < PATTERN_PX - SHAKE_PX; x++) {
          const [a, b] = [first.pattern[y * PATTERN_PX + x], second.pattern[(y + down) * PATTERN_PX + x + across]];
          both += a * b;
          own += a * a;
          theirs += b * b;
        }
      }
      if (both > SAME_VIEW * Math.sqrt(own * theirs)) return true;
    }
  }
  return false;
}

// Holds the sharpest frame of the present view, and hands it over once the focus has settled.
class ViewFinder {
  #canvas = document.createElement("canvas");
  #focuses = [];
  #view = null;
  #taken = null;

  // `onFrame` gets the promise of a JPEG, of the camera's full size.
  constructor(video, onFrame) {
    Object.assign(this, { video, onFrame });
  }

  // Returns "empty", "moving", "blurred" or "taken".
  look(time) {
    const glimpse = glimpseOf(this.video);
    if (this.#view && (glimpse.isEmpty || !isSameView(glimpse, this.#view.first))) this.leave();
    if (glimpse.isEmpty) return "empty";
    const view = (this.#view ??= { first: glimpse, since: time });
    view.lasted = time - view.since;
    if (!(view.best?.sharpness >= glimpse.sharpness)) {
      if (!(1.1 * view.best?.sharpness >= glimpse.sharpness)) view.improvedAt = time;
      view.best = glimpse;
      if (view.lasted) this.#hold();
      else view.best = null; // most first frames are of a view that only passes
    }
    if (time - view.improvedAt >= SETTLED_MS) this.#offer(view);
    if (view.isTaken) return "taken";
    return view.lasted >= STILL_MS && !this.#isSharp(view) ? "blurred" : "moving";
  }

  leave() {
    if (this.#view) this.#offer(this.#view);
    this.#view = null;
  }

  #hold() {
    const { videoWidth: width, videoHeight: height } = this.video;
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, { width, height });
    this.#canvas.getContext("2d").drawImage(this.video, 0, 0);
  }

  #isSharp(view) {
    const usual = this.#focuses.toSorted((a, b) => a - b)[Math.floor(this.#focuses.length / 2)] ?? 0;
    return view.best.focus >= LEAST_FOCUS * usual || view.lasted > PATIENCE_MS;
  }

  #offer(view) {
    if (view.lasted < STILL_MS || !this.#isSharp(view)) return;
    const isKnown = view.isTaken || (this.#taken && isSameView(view.best, this.#taken));
    view.isTaken = true;
    if (isKnown && view.best.sharpness < CLEARLY_SHARPER * this.#taken.sharpness) return;
    this.#taken = view.best;
    this.#focuses = [...this.#focuses.slice(-8), view.best.focus];
    this.onFrame(new Promise((resolve) => this.#canvas.toBlob(resolve, "image/jpeg", 0.95)));
  }
}
