// The list of chapters with its editor, and the catch-up.

import { edit, goTo, moveStart, pin } from "./actions.js";
import { $, Tail, element, oneTabStop, reveal, setText, showText, sync, syncText } from "./dom.js";
import { KINDS, counted, hueOf, marksOf, placeOf, titleOf } from "./labels.js";
import { chapterInView, matchesOf, state } from "./state.js";

const settleList = oneTabStop($("chapters"));
const settleBoundary = oneTabStop($("boundary"));
const tail = new Tail($("chapters"));
const byOffset = ({ offset }) => offset;
const subTopics = (chapter) => (chapter.sections.length > 1 ? chapter.sections : chapter.sections.filter(({ offset }) => offset > chapter.offset));
let served = null;
let drawn = null;
/** The chapter in the editor. */
let editing = null;

export function drawChapters(view) {
  const { info, chapters } = view;
  const current = chapterInView(view);
  const matching = new Set(matchesOf(view).map(({ chapter }) => chapter));
  tail.check();
  setText($("chapters-title"), chapters.length ? counted(chapters.length, "chapter") : "Chapters");
  const row = (...more) => element("button", element("time"), element("span", element("span.title"), ...more));
  const fillRow = (button, part, title) => {
    button.onclick = () => goTo(part);
    setText(button.children[0], placeOf(part, info));
    setText(button.lastChild.firstChild, title);
  };
  sync($("chapters"), chapters, byOffset, () => element("li", row(element("small")), element("ol")), (node, chapter) => {
    const [button, sections] = node.children;
    node.dataset.hue = hueOf(chapter);
    button.ariaCurrent = chapter === current;
    button.classList.toggle("match", matching.has(chapter));
    fillRow(button, chapter, titleOf(chapter));
    showText(button.lastChild.lastChild, marksOf(chapter, view).join(" · "));
    sync(sections, subTopics(chapter), byOffset, () => element("li", row()), (item, part) => fillRow(item.firstChild, part, part.title));
  });
  settleList();
  drawEditor(view, current);
  if (view !== drawn || view.destination !== served) {
    tail.sticks = view.destination ? Boolean(view.destination.end) : info.open || info.source !== "upload";
    if (current && !tail.sticks) reveal($("chapters"), $("chapters").children[chapters.indexOf(current)].firstChild);
  }
  [drawn, served] = [view, view.destination];
  // A list that moves under the pointer gets the wrong chapter clicked.
  tail.keep(view.destination?.end || !$("chapters").matches(":hover"));
  if (view.tab === "recap") drawRecap(view);
}

function drawEditor(view, chapter) {
  $("editor").hidden = !chapter;
  if (!chapter) return;
  const typing = document.activeElement === $("title") && editing?.offset === chapter.offset && $("title").value !== editing.title;
  if (!typing && (!view.busy || editing?.offset !== chapter.offset)) {
    if ($("title").value !== chapter.title) $("title").value = chapter.title;
    $("kind").value = chapter.kind;
  }
  editing = chapter;
  for (const id of ["earlier", "later"]) $(id).disabled = chapter === view.chapters[0] || !view.info.aligned;
  $("join").disabled = chapter === view.chapters[0];
  settleBoundary();
}

function drawRecap(view) {
  const create = () => element("li", element("h3", element("time"), element("span"), element("small")), element("p"), element("ul"));
  sync($("recap"), view.chapters, byOffset, create, (node, chapter) => {
    const [heading, summary, sections] = node.children;
    node.dataset.hue = hueOf(chapter);
    const marks = [...marksOf(chapter, view), ...(chapter.status === "open" ? ["Now"] : [])];
    [placeOf(chapter, view.info), titleOf(chapter), marks.join(" · ")].forEach((text, place) => setText(heading.children[place], text));
    setText(summary, chapter.summary || chapter.keywords.join(", "));
    syncText(sections, subTopics(chapter).map(({ title }) => title));
  });
}

function rename() {
  const title = $("title").value.trim();
  if (!title || title === editing.title) return;
  edit({ type: "rename", offset: editing.offset, title });
  editing = { ...editing, title };
}

$("kind").append(...Object.entries(KINDS).map(([kind, label]) => new Option(label, kind)));
// A live stream must not move on to its next chapter in mid-edit.
$("editor").addEventListener("focusin", () => pin(editing));
$("editor").onsubmit = (event) => event.preventDefault();
$("title").onchange = rename;
$("title").onkeydown = ({ key }) => {
  if (key === "Escape") $("title").value = editing.title;
};
$("kind").onchange = () => edit({ type: "kind", offset: editing.offset, kind: $("kind").value });
$("earlier").onclick = () => state.view.busy || moveStart(editing, -1);
$("later").onclick = () => state.view.busy || moveStart(editing, 1);
$("join").onclick = () => state.view.busy || edit({ type: "remove", offset: editing.offset });
