// Starts the page, and draws the parts that belong to no stream.

import { dismiss, enter, followAddress, upload } from "./actions.js";
import { drawChapters } from "./chapters.js";
import { drawChart } from "./chart.js";
import { drawControls } from "./controls.js";
import { $, element, setText, showText, sync } from "./dom.js";
import { drawHeadline, drawPlayer } from "./headline.js";
import { nameOf } from "./labels.js";
import { change, onChange, state } from "./state.js";
import { drawStreams } from "./streams.js";
import { drawTranscript } from "./transcript.js";

function draw({ access, refusal, offline, problems, listing, view }) {
  const asks = access === "locked" && $("login").hidden;
  $("login").hidden = access !== "locked";
  $("layout").hidden = access !== "open";
  if (asks) $("token").focus();
  showText($("refusal"), refusal);
  setText($("connection"), offline ? "The server is not answering. Reconnecting…" : "");
  drawProblems(problems);
  drawStreams(state);
  document.title = view ? `${nameOf(view)} · Segue` : "Segue";
  $("empty").hidden = Boolean(view) || listing?.total !== 0;
  $("waiting").hidden = !view || Boolean(view.info) || (view.info === undefined && !offline);
  $("stream").hidden = !view?.info;
  drawPlayer(view);
  if (view?.info) {
    drawHeadline(view, offline);
    for (const drawPart of [drawChart, drawControls, drawChapters, drawTranscript]) drawPart(view);
  } else if (view) {
    setText($("waiting").firstChild, `Waiting for “${view.stream}”`);
    setText($("waiting").lastChild, "No stream has this name yet. It will show here as soon as it starts.");
  }
}

function drawProblems(problems) {
  sync($("problems"), problems, ({ message }) => message, ({ message, level }) => {
    const close = Object.assign(element("button", "×"), { ariaLabel: "Close", onclick: () => dismiss(message) });
    const text = Object.assign(element("span", message), { role: "alert" });
    return element(`p.${level}`, text, close);
  });
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  enter($("token").value);
  $("token").value = "";
};
$("skip").onclick = (event) => {
  event.preventDefault();
  $("chapters").querySelector("[tabindex='0']")?.focus();
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") upload([...event.dataTransfer.files]);
  });
}
addEventListener("beforeunload", (event) => (state.speaking || state.uploads.length) && event.preventDefault());
addEventListener("hashchange", followAddress);
addEventListener("resize", () => change());

const root = document.documentElement;
function setTheme(theme) {
  root.dataset.theme = theme;
  setText($("theme"), theme === "dark" ? "Light" : "Dark");
}
const systemTheme = matchMedia("(prefers-color-scheme: dark)");
systemTheme.onchange = () => setTheme(localStorage.getItem("theme") ?? (systemTheme.matches ? "dark" : "light"));
systemTheme.onchange();
$("theme").onclick = () => {
  setTheme(root.dataset.theme === "dark" ? "light" : "dark");
  localStorage.setItem("theme", root.dataset.theme);
};

onChange(draw);
enter();
