// The transcript, under its chapters' headings.

import { $, element, hueOf, placeOf, setText, sync, titleOf } from "./dom.js";

// As the server counts words: each Han or kana character is one.
const UNSPACED = "\\u3005\\u3007\\u3040-\\u30ff\\u31f0-\\u31ff\\u3400-\\u4dbf\\u4e00-\\u9fff\\uf900-\\ufaff\\uff66-\\uff9f\\u{20000}-\\u{323af}";
const WORD = new RegExp(`[${UNSPACED}]|[^\\s${UNSPACED}]+`, "gu");
const ADDED_SPACE = new RegExp(`(?<=[${UNSPACED}]) (?=[${UNSPACED}。，、？！])`, "gu");
const PARAGRAPH_WORDS = 90;

/** One entry a word, so that a chapter can start inside a line. */
export const wordsOf = (line) =>
  (line.text.match(WORD) ?? []).map((text, index) => ({ text, offset: line.offset + index, time: line.time, speaker: line.speaker }));

export function drawTranscript(segments, words, aligned) {
  const firstWord = (segment) => {
    const isBefore = aligned ? (word) => word.offset < segment.offset : (word) => word.time !== null && word.time < segment.start;
    let [low, high] = [0, words.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(words[middle])) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  // Speech shows before its first chapter is announced.
  const shown = segments.length ? segments : [{ index: 0, title: "Listening…", start: 0, offset: 0 }];
  const edges = [0, ...shown.slice(1).map(firstWord), words.length];
  const create = (segment) => {
    const section = element("section", element("h3", element("time"), element("span")), element("div"));
    section.dataset.hue = hueOf(segment);
    section.tabIndex = -1;
    return section;
  };
  sync($("sections"), shown, (segment) => segment.index, create, (section, segment, index) => {
    const [heading, body] = section.children;
    setText(heading.firstChild, placeOf(segment));
    setText(heading.lastChild, titleOf(segment));
    const range = `${words[edges[index]]?.offset} ${edges[index + 1] - edges[index]}`;
    if (section.range !== range) fill(body, words.slice(edges[index], edges[index + 1]));
    section.range = range;
  });
}

function fill(body, words) {
  const paragraphs = [];
  for (const word of words) {
    const last = paragraphs.at(-1);
    const turn = !last || (word.speaker !== null && word.speaker !== last.speaker);
    if (turn || (last.words.length > PARAGRAPH_WORDS && /[.?!。]$/.test(last.words.at(-1)))) {
      paragraphs.push({ offset: word.offset, speaker: word.speaker ?? last?.speaker ?? null, named: turn, words: [] });
    }
    paragraphs.at(-1).words.push(word.text);
  }
  const create = ({ speaker, named }) => {
    const name = typeof speaker === "number" ? `Speaker ${speaker}` : speaker;
    const paragraph = element("p", ...(named && name !== null ? [element("b", name)] : []), element("span"));
    paragraph.dir = "auto";
    return paragraph;
  };
  sync(body, paragraphs, (paragraph) => paragraph.offset, create, (node, paragraph) =>
    setText(node.lastChild, paragraph.words.join(" ").replace(ADDED_SPACE, "")),
  );
}
