// Shows the state that the server sends, and nothing else: the server decides what is due.
"use strict";

const $ = (id) => document.getElementById(id);
const [SILENT, AUDIOVISUAL, SILENT_AGAIN, MOVED_ON] = [0, 1, 2, 3];
const STILL_MILLISECONDS = 400; // of the first frame, for the eyes to find the mouth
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

function show(screen) {
  for (const id of ["welcome", "intro", "trial", "done"]) $(id).hidden = id !== screen;
  $("progress").hidden = screen !== "trial";
  $("where").textContent = screen === "trial" ? `${TITLES[state.phase]}: clip ${state.position} of ${state.length}` : "";
  $("who").textContent = state?.participant ?? "";
  $("scripted").hidden = !(state?.scripted || navigator.webdriver);
}

function welcome() {
  state = null;
  history.replaceState(null, "", location.pathname);
  show("welcome");
  $("participant").value = "";
  $("participant").focus();
}

function here() {
  return { participant: state.participant, phase: state.phase, trial: state.trial };
}

async function send(name, values) {
  if (busy) return;
  setBusy(true);
  const before = state;
  let problem = "";
  let stale = false;
  try {
    const response = await fetch(name, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...values, scripted: navigator.webdriver }),
    });
    stale = response.status === 409;
    if (response.ok || stale) state = await response.json();
    else problem = await response.text();
  } catch {
    problem = "The test's server does not answer. Your earlier answers are stored. Try again, or ask for help.";
  }
  setBusy(false);
  $("problem").textContent = stale ? "That clip was dealt with already, perhaps in another window." : problem;
  if (problem) return state ? draw() : welcome();
  history.replaceState(null, "", `#${encodeURIComponent(state.participant)}`);
  if (before?.trial !== state.trial || before?.phase !== state.phase) {
    seenAt = null;
    $("typed").value = "";
  }
  if (state.done) show("done");
  else if (!before || stale || before.phase !== state.phase || before.part !== state.part) introduce();
  else proceed();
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
  if (unseen !== undefined) play(unseen);
}

function setBusy(value) {
  busy = value;
  if (state && !state.done) enable();
}

function enable() {
  $("respond").disabled = busy || !state.seen.includes(SILENT);
  $("next").disabled = busy || !state.seen.includes(SILENT_AGAIN);
  for (const button of document.querySelectorAll("[data-step]")) {
    const step = Number(button.dataset.step);
    button.hidden = state.feedback ? step === SILENT : !state.playable.includes(step) || (busy && !state.seen.length);
    button.disabled = busy || !state.playable.includes(step);
  }
}

function draw() {
  const open = state.task === "open";
  $("progress").max = state.length;
  $("progress").value = state.position - 1;
  $("prompt").textContent = state.feedback ? "Replay the clip, or go on." : QUESTIONS[state.task];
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

async function play(step) {
  if (busy) return;
  setBusy(true);
  $("prompt").textContent = WATCH[step];
  try {
    await new Promise((resolve, reject) => {
      video.onerror = reject;
      video.onended = resolve;
      video.oncanplaythrough = () => {
        video.oncanplaythrough = null;
        video.classList.add("playing");
        setTimeout(() => video.play().catch(reject), STILL_MILLISECONDS);
      };
      video.muted = step !== AUDIOVISUAL;
      video.src = `video?${new URLSearchParams({ ...here(), step })}`;
    });
  } catch {
    setBusy(false);
    draw();
    $("problem").textContent = "The clip could not be played. Reload the page, or ask for help.";
    return;
  } finally {
    video.classList.remove("playing");
  }
  seenAt = performance.now();
  setBusy(false);
  send("step", { ...here(), step });
}

function answer(text) {
  send("answer", { ...here(), answer: text, milliseconds: seenAt && Math.round(performance.now() - seenAt) });
}

function moveAmongChoices(event) {
  const buttons = [...$("choices").children];
  if ($("trial").hidden || busy || state.feedback || !buttons.length || event.ctrlKey || event.metaKey) return;
  const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const at = buttons.indexOf(document.activeElement);
  if (by) {
    event.preventDefault();
    buttons.at((at < 0 ? Math.min(by, 0) : at + by) % buttons.length).focus();
  } else if (event.key.length === 1 && event.key !== " ") {
    const label = (button) => button.textContent.toLowerCase();
    const find = (text) => buttons.find((b) => label(b) === text) ?? buttons.find((b) => label(b).startsWith(text));
    const key = event.key.toLowerCase();
    const longer = (event.timeStamp - letters.at < 1000 ? letters.text : "") + key;
    letters = { text: find(longer) ? longer : key, at: event.timeStamp };
    find(letters.text)?.focus();
  }
}

function onSubmit(form, action) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

onSubmit("welcome", () => send("state", { participant: $("participant").value }));
onSubmit("typing", () => answer($("typed").value));
$("begin").onclick = proceed;
$("pass").onclick = () => answer("");
$("next").onclick = () => send("step", { ...here(), step: MOVED_ON });
for (const button of document.querySelectorAll(".leave")) button.onclick = welcome;
for (const button of document.querySelectorAll("[data-step]")) button.onclick = () => play(Number(button.dataset.step));
document.onkeydown = (event) => (event.repeat && event.key === "Enter" ? event.preventDefault() : moveAmongChoices(event));
window.onhashchange = () => location.reload();

if (location.hash.length > 1) send("state", { participant: decodeURIComponent(location.hash.slice(1)) });
else welcome();
