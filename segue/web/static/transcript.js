// The transcript under its chapters' headings, with its search and the sentence that the user picks.

import { edit, find, follow, nearestStart, nextMatch, pick, setTab } from "./actions.js";
import { $, Tail, element, oneTabStop, reveal, setText, sync } from "./dom.js";
import { playFrom } from "./headline.js";
import { hueOf, marksOf, placeOf, titleOf } from "./labels.js";
import { change, chapterAt, firstWordOf, matchesOf, state } from "./state.js";
import { endsSentence, spaceBetween } from "./words.js";

const PARAGRAPH_WORDS = 90;
const PEEK = 160;
const MOST_HIGHLIGHTS = 500;
const LISTENING = { index: 0, title: "Listening…", start: null, offset: 0, kind: "topic", returns_to: null, agenda_item: null, sections: [] };
const pane = $("transcript");
const tail = new Tail(pane);
const settleTabs = oneTabStop($("tabs"));
const settlePlace = oneTabStop($("place"));
let drawn = null;
let served = null;

export function drawTranscript(view) {
  const { info, words, tab, destination } = view;
  tail.check();
  if (view !== drawn) {
    $("sections").replaceChildren();
    $("find").value = view.query;
    tail.sticks = info.open || info.source !== "upload";
  }
  for (const name of ["transcript", "recap"]) {
    $(name).hidden = tab !== name;
    $(`show-${name}`).ariaSelected = tab === name;
  }
  settleTabs();
  $("cut-off").hidden = !words.first && (info.aligned || !words.end);
  drawSections(view);
  setText($("partial"), view.partial);
  drawMatches(view);
  drawPicked(view);
  if (destination && destination !== served) {
    tail.sticks = Boolean(destination.end);
    if (!destination.end) travel(view, destination);
  }
  [drawn, served] = [view, destination];
  const selecting = !getSelection().isCollapsed && pane.contains(getSelection().anchorNode);
  tail.keep(!selecting);
  $("follow").hidden = !info.open || (tail.sticks && view.chosen === null);
}

function drawSections(view) {
  const { info, words } = view;
  // Speech shows before its first chapter is announced.
  const chapters = view.chapters.length ? view.chapters : [LISTENING];
  const held = (chapter) => Math.max(words.first, Math.min(words.end, firstWordOf(view, chapter)));
  const edges = [words.first, ...chapters.slice(1).map(held), words.end];
  const names = JSON.stringify(info.speakers);
  const create = () => element("section", element("h3", element("time"), element("span"), element("small")), element("div"));
  sync($("sections"), chapters, ({ offset }) => offset, create, (section, chapter, place) => {
    const [heading, body] = section.children;
    section.dataset.hue = hueOf(chapter);
    const texts = [chapter === LISTENING ? "" : placeOf(chapter, info), titleOf(chapter), marksOf(chapter, view).join(" · ")];
    texts.forEach((text, index) => setText(heading.children[index], text));
    const subTopics = new Map(chapter.sections.filter(({ offset }) => offset > chapter.offset).map((part) => [firstWordOf(view, part), part.title]));
    const basis = `${edges[place]} ${edges[place + 1]} ${words.revision} ${[...subTopics]} ${names}`;
    if (section.basis !== basis) fill(body, paragraphsOf(words, edges[place], edges[place + 1], subTopics), info.speakers);
    Object.assign(section, { basis, first: edges[place] });
  });
}

/** Each has its text, and `starts`: where each of its words starts in that. */
function paragraphsOf(words, first, end, subTopics) {
  const paragraphs = [];
  for (let offset = first; offset < end; offset++) {
    const [last, before, word] = [paragraphs.at(-1), words.at(offset - 1), words.at(offset)];
    const turn = !last || (word.speaker !== null && word.speaker !== last.speaker);
    const long = last?.starts.length > PARAGRAPH_WORDS && (endsSentence(before) || last.starts.length > 2 * PARAGRAPH_WORDS);
    if (turn || long || subTopics.has(offset)) {
      const speaker = word.speaker ?? last?.speaker ?? null;
      paragraphs.push({ offset, speaker, named: turn, heading: subTopics.get(offset), text: word.text, starts: [0] });
    } else {
      last.text += spaceBetween(before.text, word.text);
      last.starts.push(last.text.length);
      last.text += word.text;
    }
  }
  return paragraphs;
}

function fill(body, paragraphs, names) {
  const create = () => Object.assign(element("p", element("strong"), element("b"), element("span")), { dir: "auto" });
  sync(body, paragraphs, ({ offset }) => offset, create, (node, { speaker, named, heading, text, starts }) => {
    // Captions mark a new turn with `>>`, and need not say whose.
    const label = typeof speaker === "number" ? `Speaker ${speaker}` : speaker?.replace(/^>>.*/, "»");
    const name = named && speaker !== null ? (Object.hasOwn(names, speaker) ? names[speaker] : label) : "";
    [heading ?? "", name, text].forEach((part, index) => setText(node.children[index], part));
    node.starts = starts;
  });
}

const sectionAt = (offset) => [...$("sections").children].findLast(({ first }) => first <= offset) ?? $("sections").firstChild;

/** Some words as a range of the page, as far as their paragraph goes. */
function rangeOf(offset, count) {
  const paragraph = [...sectionAt(offset).lastChild.children].findLast(({ key }) => key <= offset);
  const text = paragraph?.lastChild.firstChild;
  if (!text) return null;
  const character = (word) => paragraph.starts[word - paragraph.key] ?? text.length;
  const range = new Range();
  range.setStart(text, character(offset));
  range.setEnd(text, character(offset) + text.data.slice(character(offset), character(offset + count)).trimEnd().length);
  return range;
}

function highlight(name, spans) {
  const ranges = spans.map(({ offset, words }) => rangeOf(offset, words)).filter(Boolean);
  CSS.highlights?.set(name, new Highlight(...ranges));
}

function drawMatches(view) {
  const matches = matchesOf(view);
  const first = Math.max(0, view.match - MOST_HIGHLIGHTS / 2);
  highlight("match", matches.slice(first, first + MOST_HIGHLIGHTS).filter(({ words }) => words));
  highlight("current-match", matches[view.match]?.words ? [matches[view.match]] : []);
  const titles = new Set(matches.map(({ chapter }) => chapter?.offset));
  for (const section of $("sections").children) section.firstChild.classList.toggle("match", titles.has(section.key));
  setText($("found"), !view.query.trim() ? "" : matches.length ? `${view.match + 1} of ${matches.length}` : "No match");
  $("find-previous").hidden = $("find-next").hidden = !matches.length;
}

function drawPicked(view) {
  const { picked, words, info, chapters, tab } = view;
  const word = picked === null || tab !== "transcript" || !chapters.length ? null : words.at(picked);
  $("place").hidden = !word;
  $("picking").hidden = Boolean(word) || tab !== "transcript" || !info.aligned || !chapters.length;
  highlight("picked", word ? [{ offset: picked, words: words.sentenceStart(picked + 1, 1) - picked }] : []);
  if (!word) return;
  setText($("place-time"), placeOf({ start: word.time, offset: picked }, info));
  $("split").disabled = chapterAt(view, picked).offset === picked;
  $("move").disabled = $("split").disabled || chapters.length < 2;
  $("play").hidden = !info.media;
  settlePlace();
}

function travel(view, { offset, top }) {
  if (view.tab === "recap") return $("recap").children[view.chapters.indexOf(chapterAt(view, view.chosen))]?.scrollIntoView({ block: "nearest" });
  const section = sectionAt(offset);
  const target = top && section.first >= offset ? section : (rangeOf(offset, 1) ?? section);
  if (top) pane.scrollTop += target.getBoundingClientRect().top - pane.getBoundingClientRect().top - (target === section ? 0 : 30);
  else reveal(pane, target);
  // On a phone the transcript is below the chapters.
  scrollBy(0, Math.max(0, pane.getBoundingClientRect().top + Math.min(pane.clientHeight, PEEK) - innerHeight));
}

pane.onscroll = () => {
  const stuck = tail.sticks;
  tail.check();
  if (tail.sticks !== stuck) change();
};
pane.onclick = ({ target, clientX, clientY }) => {
  if (!target.matches("p > span") || !getSelection().isCollapsed) return;
  const character = document.caretPositionFromPoint?.(clientX, clientY).offset ?? getSelection().anchorOffset;
  const { key, starts } = target.parentNode;
  pick(Math.max(key, state.view.words.sentenceStart(key + starts.findLastIndex((start) => start <= character), -1)));
};
pane.onkeydown = (event) => {
  const { view } = state;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === "Escape") pick(null);
  if (event.key === "Enter") $("place").querySelector("[tabindex='0']")?.focus();
  if (!step && event.key !== "Enter") return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!step) return;
  const from = (view.picked ?? view.chosen ?? (tail.sticks ? view.words.end : view.words.first)) + step;
  pick(event.shiftKey ? from : view.words.sentenceStart(from, step));
};

/** The toolbar goes away, so the keyboard's focus goes back to the transcript. */
const onPicked = (id, act) =>
  ($(id).onclick = () => {
    pane.focus({ preventScroll: true });
    act(state.view.picked, state.view);
  });
onPicked("split", (offset) => edit({ type: "add", offset }));
onPicked("move", (to, view) => edit({ type: "move", offset: nearestStart(view, to).offset, to }));
onPicked("play", (offset, { words }) => playFrom(words.at(offset).time));
onPicked("unpick", () => pick(null));
$("follow").onclick = follow;
for (const name of ["transcript", "recap"]) $(`show-${name}`).onclick = () => setTab(name);
$("find").oninput = () => find($("find").value);
$("find").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  nextMatch(event.shiftKey ? -1 : 1);
};
$("finder").onsubmit = (event) => event.preventDefault();
$("find-previous").onclick = () => nextMatch(-1);
$("find-next").onclick = () => nextMatch(1);
