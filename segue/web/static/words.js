// A transcript as one entry a word, so that a chapter can start inside a line.

// As the server counts words: each Han or kana character is one.
const UNSPACED = "\\u3005\\u3007\\u3040-\\u30ff\\u31f0-\\u31ff\\u3400-\\u4dbf\\u4e00-\\u9fff\\uf900-\\ufaff\\uff66-\\uff9f\\u{20000}-\\u{323af}";
const WORD = new RegExp(`[${UNSPACED}]|[^\\s${UNSPACED}]+`, "gu");
const JOINED = new RegExp(`^[${UNSPACED}。，、？！]`, "u");
const STOP = /[.?!…。？！؟।]["')\]»”’]*$/;
const ABBREVIATION = /^(?:(?:\p{L}\.)+|(?:mrs?|ms|dr|st|prof)\.)$/iu;
const LONGEST_SENTENCE = 60;
const LONGEST_WORD = 200;
const KEPT_WORDS = 250000;

export const endsSentence = (word) => STOP.test(word.text) && !ABBREVIATION.test(word.text);
export const spaceBetween = (before, after) => (!after || (JOINED.test(before) && JOINED.test(after)) ? "" : " ");
const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const termsOf = (text) => (text.match(WORD) ?? []).map(plain).filter(Boolean);

export const holds = (text, query) => termsOf(query).length > 0 && termsOf(text).join(" ").includes(termsOf(query).join(" "));

export class Words {
  #list = [];
  /** The offset of the first word that is held. */
  first = 0;
  /** It grows when words that were there change. */
  revision = 0;

  get end() {
    return this.first + this.#list.length;
  }

  at(offset) {
    return this.#list[offset - this.first];
  }

  /** Take in a `line` event, which may come late or correct earlier words. */
  splice({ offset, start, end, speaker, text, words, replaces }) {
    const texts = text.match(WORD) ?? [];
    if (texts.length > words && words) texts.push(texts.splice(words - 1).join(" "));
    const step = end === null ? 0 : (end - start) / words;
    const added = Array.from({ length: words }, (_, index) => ({
      text: (texts[index] ?? "").slice(0, LONGEST_WORD),
      time: start === null ? null : start + index * step,
      speaker,
      opensLine: index === 0 && words > 1,
    }));
    if (offset > this.end || (!this.#list.length && offset < this.first)) [this.first, this.#list] = [offset, []];
    if (offset < this.first) {
      this.first += words - replaces;
    } else {
      const later = this.#list.splice(offset - this.first);
      for (const word of added.concat(later.slice(replaces))) this.#list.push(word);
      if (later.length) this.revision++;
    }
    if (this.#list.length > 1.2 * KEPT_WORDS) this.first += this.#list.splice(0, this.#list.length - KEPT_WORDS).length;
  }

  /** The offset of the first word that starts at `time` or later. */
  offsetAt(time) {
    let [low, high] = [this.first, this.end];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (this.at(middle).time !== null && this.at(middle).time < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The nearest start of a sentence or a turn, from `offset` in the direction `step`.
   * Where speech has no stops, the start of a line will do, or else `offset` itself.
   */
  sentenceStart(offset, step) {
    let line = null;
    for (let at = offset; Math.abs(at - offset) < LONGEST_SENTENCE && this.at(at); at += step) {
      const before = this.at(at - 1);
      if (!before || endsSentence(before) || before.speaker !== this.at(at).speaker) return at;
      if (this.at(at).opensLine) line ??= at;
    }
    return line ?? offset;
  }

  /** Where a phrase occurs, whatever its case, accents and punctuation. */
  find(query) {
    const terms = termsOf(query);
    const last = terms.length - 1;
    const fits = (word, term, index) => {
      if (!word) return false;
      const text = (word.plain ??= plain(word.text));
      if (index < last) return index ? text === term : text.endsWith(term);
      return index ? text.startsWith(term) : text.includes(term);
    };
    const found = [];
    for (let offset = this.first; last >= 0 && offset < this.end; offset++) {
      if (terms.every((term, index) => fits(this.at(offset + index), term, index))) found.push({ offset, words: terms.length });
    }
    return found;
  }
}
