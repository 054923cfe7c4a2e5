// All that the page shows. Only actions.js changes it, and each change is followed by one draw.

import { Words, holds } from "./words.js";

export const LISTED_STREAMS = 200;

export const state = {
  /** "starting", "locked" (it needs the token) or "open". */
  access: "starting",
  refusal: "",
  offline: false,
  problems: [],
  search: "",
  limit: LISTED_STREAMS,
  /** The server's latest list: `streams`, `matching`, `total`, `search` and `largest_upload`. */
  listing: null,
  uploads: [],
  speaking: false,
  /** The options for new files and speech. */
  choices: {},
  view: null,
};

/** One session of the stream on show. `info` is undefined until the server answers, and null if there is none. */
export const newView = (stream) => ({
  stream,
  info: undefined,
  cursor: null,
  formats: [],
  chapters: [],
  words: new Words(),
  scores: [],
  hint: null,
  partial: "",
  /** The offset of the chapter that the user chose. */
  chosen: null,
  /** The offset of the word that the user picked. */
  picked: null,
  /** Where the panes should scroll to next. A new object is a new request. */
  destination: null,
  playhead: null,
  tab: "transcript",
  query: "",
  match: -1,
  busy: 0,
});

let draw = () => {};
let due = false;

export const onChange = (listener) => (draw = listener);

export function change(target = state, values = {}) {
  Object.assign(target, values);
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    draw(state);
  });
}

export const chapterAt = ({ chapters }, offset) => chapters.findLast((chapter) => chapter.offset <= offset) ?? chapters[0];

/** The chosen chapter; or else a file's first, or a live stream's latest. */
export function chapterInView(view) {
  if (view.chosen !== null) return chapterAt(view, view.chosen);
  return view.chapters.at(view.info.source === "upload" && !view.info.open ? 0 : -1);
}

/** Where a chapter starts among the words. Only times tell, if the server missed the stream's start. */
export const firstWordOf = ({ info, words }, { offset, start }) => (info.aligned ? offset : words.offsetAt(start));

/** A hint stands until its gap is decided. */
export function standingHint({ hint, info, chapters, scores }) {
  if (!hint || !info.open || chapters.at(-1)?.offset >= hint.offset || scores.at(-1)?.offset >= hint.offset) return null;
  return info.words - hint.decided_offset < 200 ? hint : null;
}

let searched = {};

/** The titles and the words that the search finds, in the stream's order. */
export function matchesOf(view) {
  const { query, words, chapters } = view;
  const basis = [query, words, words.end, words.revision, chapters];
  if (!basis.every((value, index) => value === searched.basis?.[index])) {
    const titles = (query ? chapters : []).filter((chapter) => holds(chapter.title, query));
    const matches = [...titles.map((chapter) => ({ offset: firstWordOf(view, chapter), chapter })), ...words.find(query)];
    searched = { basis, matches: matches.sort((one, other) => one.offset - other.offset) };
  }
  return searched.matches;
}
