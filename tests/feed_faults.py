"""What ordinary feeds do to clean, timed utterances.

Each fault takes the events, less the `end`, and a `Random`.
"""

from itertools import pairwise

from msgspec.structs import replace

from segue import Tick, Word


def timed_words(event):
    words = event.text.split()
    step = (event.end - event.start) / max(1, len(words))
    return [
        Word(
            word,
            round(event.start + n * step, 3),
            round(event.start + (n + 1) * step, 3),
            event.speaker,
            stream=event.stream,
        )
        for n, word in enumerate(words)
    ]


def moved(event, seconds):
    return replace(event, start=event.start + seconds, end=event.end + seconds)


def as_words(events, rng=None):
    return [word for event in events for word in timed_words(event)]


def caption_lines(events, rng=None):
    """Lines of 32 characters, which end where a speaker does, and nowhere else that matters."""
    lines, kind = [], type(events[0])
    for word in as_words(events):
        last = lines[-1] if lines else None
        if (
            last
            and last.speaker == word.speaker
            and len(f"{last.text} {word.text}") <= 32
            and -0.01 < word.start - last.end < 2
        ):
            lines[-1] = replace(last, text=f"{last.text} {word.text}", end=word.end)
        else:
            lines.append(kind(word.text, word.start, word.end, word.speaker, stream=word.stream))
    return lines


def roll_up(events, rng):
    lines, joint = caption_lines(events), rng.choice(["\n", " "])
    return [
        replace(line, text=joint.join(shown.text for shown in lines[max(0, n - 2) : n + 1]))
        for n, line in enumerate(lines)
    ]


def speaker_marks(events, rng=None):
    speakers = [None, *(event.speaker for event in events)]
    return [
        replace(event, text=">> " * (now != before) + event.text, speaker=None)
        for event, (before, now) in zip(events, pairwise(speakers), strict=True)
    ]


def stray_event(events, rng):
    place = rng.randrange(2, len(events) - 1)
    return [moved(event, 3600) if n == place else event for n, event in enumerate(events)]


def stray_end(events, rng):
    place = rng.randrange(2, len(events) - 1)
    return [replace(event, end=event.end + 3600) if n == place else event for n, event in enumerate(events)]


def stray_tick(events, rng):
    place = rng.randrange(1, len(events))
    return [*events[:place], Tick(events[place].start + 3600, stream=events[0].stream), *events[place:]]


def late_finals(events, rng, seconds=100):
    first = rng.choice(
        [n for n, event in enumerate(events) if n and event.start + seconds < events[-2].start]
    )
    arrival = next(n for n, event in enumerate(events) if event.start > events[first].start + seconds)
    return [
        *events[:first],
        *events[first + 2 : arrival],
        *events[first : first + 2],
        *events[max(arrival, first + 2) :],
    ]


def swapped_neighbours(events, rng):
    events = list(events)
    for place in range(rng.randrange(1, 5), len(events) - 1, 5):
        events[place : place + 2] = events[place + 1], events[place]
    return events


def speakers_in_turn(events, rng=None):
    return sorted(events, key=lambda event: (event.start // 60, str(event.speaker)))


def _last_minute(events, rng):
    place = rng.randrange(len(events) // 2, len(events))
    return place, [event for event in events[:place] if event.start > events[place - 1].end - 60]


def resent_minute(events, rng):
    place, minute = _last_minute(events, rng)
    return [*events[:place], *minute, *events[place:]]


def resent_as_words(events, rng):
    place, minute = _last_minute(events, rng)
    return [*events[:place], *as_words(minute), *events[place:]]


def corrections(events, rng):
    """A line comes garbled or under another speaker, and soon again as it should be, with its id as text."""
    feed, pending = [], []
    for number, event in enumerate(events):
        words = event.text.split()
        if rng.random() < 0.15 and words:
            wrong = {"text": " ".join(["um", *words[: len(words) * 2 // 3], "banana"])}
            wrong = {"speaker": "nobody"} if event.speaker is not None and rng.random() < 0.4 else wrong
            feed.append(replace(event, id=number, **wrong))
            feed += pending
            pending = [replace(event, id=str(number))]
        else:
            feed.append(replace(event, id=number))
            feed, pending = feed + pending, []
        if rng.random() < 0.5:
            feed, pending = feed + pending, []
    return feed + pending


def only_partials(events, rng=None):
    partials = []
    for event in events:
        words = timed_words(event)
        for count in [*range(3, len(words), 3), len(words)] if words else []:
            text = " ".join(word.text for word in words[:count])
            partials.append(replace(event, text=text, end=words[count - 1].end, final=False))
    return partials


def milliseconds(events, rng=None):
    return [replace(event, start=round(event.start * 1000), end=round(event.end * 1000)) for event in events]


def reconnect(events, rng):
    """The recogniser's clock and its ids start again."""
    quiet = [n for n, (a, b) in enumerate(pairwise(events), 1) if 0 <= b.start - a.end < 1 and b.start > 30]
    place = rng.choice(quiet[:-3])
    zero = events[place].start
    return [
        replace(event, id=n) if n < place else replace(moved(event, -zero), id=n - place)
        for n, event in enumerate(events)
    ]


FAULTS = {
    fault.__name__: fault
    for fault in (
        caption_lines,
        roll_up,
        speaker_marks,
        stray_event,
        stray_end,
        stray_tick,
        late_finals,
        swapped_neighbours,
        speakers_in_turn,
        resent_minute,
        resent_as_words,
        corrections,
        only_partials,
        milliseconds,
        reconnect,
    )
}
