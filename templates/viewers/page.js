// Shows the state that the server sends, and nothing else: the server decides what is due.
"use strict";

const $ = (id) => document.getElementById(id);
const [SILENT, AUDIOVISUAL, SILENT_AGAIN, MOVED_ON] = [0, 1, 2, 3];
const STILL_MILLISECONDS = 400; // of the first frame, for the eyes to find the mouth
const PATIENCE_MILLISECONDS = 10000; // of silence from the server or the player, before the viewer is told
const NO_SERVER = "The test's server does not answer. Your earlier answers are stored. Try again, or ask for help.";
const NO_PLAYER = "This browser could not play the clip. Try again, or ask for help.";
const STALE = "That clip was dealt with already, perhaps in another window.";
const REDESIGNED = "The test has been changed since this page was opened.";
const TITLES = { test: "Test", pre: "First test", training: "Training", post: "Second test" };
const QUESTIONS = {
  closed: "Which of these was said?",
  open: "Type what was said, with numbers spelt out.",
  vcv: "Which consonant was in the middle?",
  cvc: "Which vowel was in the middle?",
};
const WATCH = ["Watch the lips.", "Watch and listen.", "Watch the lips again, without sound."];

const video = $("video");
let state = null;
let busy = false; // a clip is playing, or a request is under way
let seenAt = null;
let letters = { text: "", at: 0 };
let token = newToken(); // names the next play, so that asking for it twice counts it once
let unsent = null; // the report of a play's end, while it has not reached the server

function newToken() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function show(screen) {
  for (const id of ["welcome", "intro", "trial", "done"]) $(id).hidden = id !== screen;
  $("progress").hidden = screen !== "trial";
  $("where").textContent = screen === "trial" ? `${TITLES[state.phase]}: clip ${state.position} of ${state.length}` : "";
  $("who").textContent = state?.participant ?? "";
  $("scripted").hidden = !(state?.scripted || navigator.webdriver);
}

function welcome() {
  state = unsent = null;
  history.replaceState(null, "", location.pathname);
  show("welcome");
  $("participant").value = "";
  $("participant").focus();
}

function here() {
  return { participant: state.participant, phase: state.phase, trial: state.trial };
}

function complain(message, retry = null) {
  $("problem").textContent = message;
  $("retry").hidden = !retry;
  $("retry").onclick = retry;
  if (retry) $("retry").focus();
}

// Gives the status and the body. A long clip on a slow network may take any time, as long as it keeps coming.
async function request(address, options = {}) {
  const control = new AbortController();
  const impatient = () => setTimeout(() => control.abort(), PATIENCE_MILLISECONDS);
  let timer = impatient();
  const slow = setTimeout(() => complain("Waiting for the test's server…"), PATIENCE_MILLISECONDS / 5);
  try {
    const response = await fetch(address, { ...options, signal: control.signal });
    const reader = response.body.getReader();
    const parts = [];
    for (let part; !(part = await reader.read()).done; ) {
      parts.push(part.value);
      clearTimeout(timer);
      timer = impatient();
    }
    return { status: response.status, body: new Blob(parts, { type: response.headers.get("Content-Type") }) };
  } catch {
    throw new Error(NO_SERVER);
  } finally {
    clearTimeout(timer);
    clearTimeout(slow);
    complain("");
  }
}

// Takes the state from the reply. False means that the request was out of date, and changed nothing.
async function post(name, values) {
  const { status, body } = await request(name, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...values, scripted: navigator.webdriver }),
  });
  if (status !== 200 && status !== 409) throw new Error(await body.text());
  const before = state;
  state = JSON.parse(await body.text());
  history.replaceState(null, "", `#${encodeURIComponent(state.participant)}`);
  if (before?.trial !== state.trial || before?.phase !== state.phase) {
    seenAt = unsent = null;
    $("typed").value = "";
  }
  return status === 200;
}

async function send(name, values) {
  if (busy) return;
  setBusy(true);
  const before = state;
  let taken;
  try {
    if (unsent && unsent !== values) await post("step", unsent);
    taken = await post(name, values);
    unsent = null;
  } catch (error) {
    setBusy(false);
    if (state) draw();
    else show("welcome");
    return complain(error.message, state || error.message === NO_SERVER ? () => send(name, values) : null);
  }
  setBusy(false);
  if (!taken) catchUp(before);
  else if (state.done) show("done");
  else if (before?.phase !== state.phase || before.part !== state.part) introduce();
  else proceed();
}

function catchUp(before) {
  if (state.done) show("done");
  else introduce();
  complain(state.done || state.design === before.design ? STALE : REDESIGNED);
}

function introduce() {
  const training = state.phase === "training";
  const part = `${training ? ", session" : ", part"} ${state.part} of ${state.parts}`;
  $("title").textContent = TITLES[state.phase] + (state.parts > 1 ? part : "");
  $("greeting").textContent = !state.returning
    ? `No answers are stored for ${state.participant} yet. If you have been here before, stop and check your code.`
    : state.position > 1
      ? `Welcome back. You are at clip ${state.position} of ${state.length}.`
      : "Your answers so far are stored. This is a good time for a break.";
  if (state.untrained && state.returning) {
    $("greeting").textContent = `${state.participant} has not completed the training. Ask for help before you begin.`;
  }
  $("instructions").textContent = training
    ? `You will see each of ${state.length} clips without sound and give your answer. Then you will see it with ` +
      "sound, and without sound once more. Replay as often as you like, and take a short break every 20 minutes."
    : `You will see ${state.length} clips without sound, and give an answer after each. Guess if you are unsure.`;
  show("intro");
  $("begin").focus();
}

function proceed() {
  show("trial");
  draw();
  const unseen = state.playable.find((step) => !state.seen.includes(step));
  if (unseen !== undefined && !state.answerable) play(unseen);
}

function setBusy(value) {
  busy = value;
  if (state && !state.done) enable();
}

function enable() {
  $("respond").disabled = busy || !state.answerable;
  $("next").disabled = busy || !state.seen.includes(SILENT_AGAIN);
  for (const button of document.querySelectorAll("[data-step]")) {
    const step = Number(button.dataset.step);
    button.hidden = state.feedback ? step === SILENT : !state.playable.includes(step) || (busy && !state.answerable);
    button.disabled = busy || !state.playable.includes(step);
  }
}

function draw() {
  if (state.done) return show("done");
  const open = state.task === "open";
  $("progress").max = state.length;
  $("progress").value = state.position - 1;
  const interrupted = state.answerable && !state.seen.length && !unsent;
  const question = `${interrupted ? "The clip was interrupted. Guess if you must. " : ""}${QUESTIONS[state.task]}`;
  $("prompt").textContent = state.feedback ? "Replay the clip, or go on." : question;
  letters.text = "";
  $("choices").replaceChildren(
    ...state.choices.map(([value, label]) => {
      const button = document.createElement("button");
      button.textContent = label;
      button.onclick = () => answer(value);
      return button;
    }),
  );
  $("typing").hidden = !open;
  $("keys").hidden = open || Boolean(state.feedback);
  $("respond").hidden = Boolean(state.feedback);
  $("feedback").hidden = $("next").hidden = !state.feedback;
  $("said").textContent = state.feedback?.said ?? "";
  $("given").textContent = state.feedback?.given || "nothing";
  enable();
  // No choice has the focus at first: it would suggest an answer.
  if (state.feedback || open) $(state.feedback ? "next" : "typed").focus();
  else document.activeElement?.blur();
}

// The whole clip is fetched before its play is counted, so that no fault of the network can use a play up.
async function play(step) {
  if (busy) return;
  setBusy(true);
  const before = state;
  const values = { ...here(), step };
  const asked = { ...values, token, design: state.design };
  $("prompt").textContent = WATCH[step];
  scrollTo(0, 0);
  let granted = false;
  try {
    if (unsent) await post("step", unsent);
    unsent = null;
    const { status, body } = await request(`video?${new URLSearchParams(asked)}`);
    if (status === 200) {
      await load(body, step === AUDIOVISUAL);
      while (document.hidden) await new Promise((resolve) => (document.onvisibilitychange = resolve));
      granted = await post("start", asked);
    } else if (status === 404) await post("state", values);
    else throw new Error(await body.text());
  } catch (error) {
    setBusy(false);
    draw();
    return complain(error.message, () => play(step));
  }
  token = newToken();
  const ended = granted && (await watch());
  setBusy(false);
  if (!granted) return catchUp(before);
  if (!ended) return draw();
  seenAt = performance.now();
  send("step", (unsent = values));
}

function load(clip, sound) {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new Error(NO_PLAYER));
    setTimeout(fail, PATIENCE_MILLISECONDS);
    video.onerror = fail;
    video.oncanplaythrough = resolve;
    video.muted = !sound;
    URL.revokeObjectURL(video.src);
    video.src = URL.createObjectURL(clip);
  });
}

// Shows the loaded clip, and tells whether it was seen to its end.
async function watch() {
  const timers = [];
  scrollTo(0, 0);
  $("trial").classList.add("playing");
  const ended = await new Promise((resolve) => {
    const cutShort = () => resolve(false);
    video.onended = () => resolve(true);
    video.onerror = document.onvisibilitychange = cutShort;
    timers.push(setTimeout(() => video.play().catch(cutShort), STILL_MILLISECONDS));
    timers.push(setTimeout(cutShort, 1000 * video.duration + PATIENCE_MILLISECONDS));
  });
  timers.forEach(clearTimeout);
  video.pause();
  $("trial").classList.remove("playing");
  return ended;
}

function answer(text) {
  send("answer", { ...here(), answer: text, milliseconds: seenAt && Math.round(performance.now() - seenAt) });
}

function moveAmongChoices(event) {
  const buttons = [...$("choices").children];
  if ($("trial").hidden || busy || state.feedback || !buttons.length || event.ctrlKey || event.metaKey) return;
  const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const at = buttons.indexOf(document.activeElement);
  if (by || event.key === "Tab") letters.text = "";
  if (by) {
    event.preventDefault();
    buttons.at((at < 0 ? Math.min(by, 0) : at + by) % buttons.length).focus();
  } else if (event.key.length === 1 && (event.key !== " " || letters.text)) {
    event.preventDefault(); // a space in a label must not press the button that has the focus
    typeAhead(buttons, event.key.toLowerCase(), event.timeStamp);
  }
}

function typeAhead(buttons, key, at) {
  const label = (button) => `${button.textContent.toLowerCase()} `;
  const find = (text) =>
    buttons.find((button) => label(button) === `${text} `) ??
    buttons.find((button) => label(button).startsWith(`${text} `)) ??
    buttons.find((button) => label(button).startsWith(text));
  const longer = letters.text + key;
  const recent = at - letters.at < 1000;
  // Within a label of several words, neither a pause nor a slip starts the search afresh.
  const goesOn = key === " " || (longer.includes(" ") ? recent || find(longer) : recent && find(longer));
  letters = { text: goesOn ? longer : key, at };
  const found = find(letters.text);
  if (found) found.focus();
  else document.activeElement?.blur();
}

function onSubmit(form, action) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

onSubmit("welcome", () => send("state", { participant: $("participant").value }));
onSubmit("typing", () => answer($("typed").value));
$("begin").onclick = () => (complain(""), proceed());
$("pass").onclick = () => answer("");
$("next").onclick = () => send("step", { ...here(), step: MOVED_ON });
for (const button of document.querySelectorAll(".leave")) button.onclick = welcome;
for (const button of document.querySelectorAll("[data-step]")) button.onclick = () => play(Number(button.dataset.step));
document.onkeydown = (event) => (event.repeat && event.key === "Enter" ? event.preventDefault() : moveAmongChoices(event));
document.onkeyup = (event) => {
  if (event.key === " " && letters.text) event.preventDefault(); // Firefox presses a button when the key comes up
};
window.onhashchange = () => location.reload();

if (location.hash.length > 1) send("state", { participant: decodeURIComponent(location.hash.slice(1)) });
else welcome();
