// The camera and the loudspeaker, for components and for the capture page.
let audio;

// A browser allows sound only if this is first called during a press.
const wakeAudio = () => (audio ??= new AudioContext());

function beep(frequency, seconds = 0.05) {
  const tone = new OscillatorNode(wakeAudio(), { frequency });
  tone.connect(new GainNode(audio, { gain: 0.15 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + seconds);
}

function stopCamera(video) {
  video.wanted = null;
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
}

// Shows the camera that the list `choice` names, or else the rear one, and fills that list.
async function startCamera(video, choice, size) {
  stopCamera(video);
  const which = choice.value ? { deviceId: { exact: choice.value } } : { facingMode: "environment" };
  const wanted = (video.wanted = navigator.mediaDevices.getUserMedia({ video: { ...which, ...size } }));
  const stream = await wanted;
  if (video.wanted !== wanted) return stream.getTracks().forEach((track) => track.stop());
  video.srcObject = stream;
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  choice.replaceChildren(...cameras.map((camera) => new Option(camera.label, camera.deviceId)));
  Object.assign(choice, { value: stream.getTracks()[0].getSettings().deviceId, hidden: cameras.length < 2 });
}
