"""Turns a user's edit into a stored step, and has the chapters that it reshapes described."""

import asyncio
from bisect import bisect_left
from operator import attrgetter
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import asdict, replace

from segue.engine import Options
from segue.schemas import (
    BadEvent,
    Boundary,
    Break,
    End,
    Excerpt,
    InputEvent,
    Line,
    Segment,
    Start,
    Utterance,
    Word,
)
from segue.schemas.api import Add, Chapter, Choices, Edit, Move, Rechapter, Remove, Rename
from segue.schemas.chapters import one_line
from segue.schemas.words import split_words
from segue.web.desk.edits import Outline
from segue.web.desk.record import Cut, Description, Record, Run, Step
from segue.web.desk.transcripts import split_at
from segue.web.services import Services

MAX_EDITS = 5000
DESCRIBED_WORDS = 6000
# A writer that is still being downloaded must not hold an edit up.
SUMMARY_SECONDS = 15.0
_offset = attrgetter("offset")
_break = msgspec.json.Decoder(Boundary | Break).decode


class Editor:
    def __init__(self, services: Services) -> None:
        self._board = services.board
        self._engines = services.engines
        self._summariser = services.summariser
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def apply(self, record: Record, edit: Edit) -> None:
        """Raises `SegueError` if the edit does not fit the chapters."""
        async with self._locks.setdefault(record.id, asyncio.Lock()):
            await self._board.need_room(overdraft=True)
            if record.edits >= MAX_EDITS:
                raise BadEvent(f"a stream may have {MAX_EDITS} edits at most")
            step = await self._step(record, edit)
            if step.run or step.removed or isinstance(edit, Add):
                await self._describe_changes(record, step)
            if not record.deleted:
                self._board.push(record, step)

    async def undo(self, record: Record) -> None:
        async with self._locks.setdefault(record.id, asyncio.Lock()):
            if not record.edits:
                raise BadEvent("there is no edit to undo")
            self._board.undo(record)

    async def _step(self, record: Record, edit: Edit) -> Step:
        outline, step = self._board.outline(record), Step(type=str(edit.__struct_config__.tag))
        chapters = outline.chapters
        if not chapters:
            raise BadEvent("the stream has no chapters yet")
        if isinstance(edit, Rechapter):
            return replace(step, run=await self._run_again(record, Choices(**asdict(edit))))
        place = bisect_left(chapters, edit.offset, key=_offset)
        exists = place < len(chapters) and chapters[place].offset == edit.offset
        if isinstance(edit, Add):
            if exists or not place:
                raise BadEvent("a chapter starts there already")
            return replace(
                step, placed=[await self._cut_at(record, edit.offset, chapters[place - 1 : place + 1])]
            )
        if not exists:
            raise BadEvent(f"no chapter starts at offset {edit.offset}")
        cut = _cut_of(outline, place)
        if isinstance(edit, Rename):
            if not (title := one_line(edit.title)):
                raise BadEvent("a title cannot be empty")
            return replace(step, placed=[replace(cut, title=title)])
        if not isinstance(edit, Move | Remove):
            return replace(step, placed=[replace(cut, kind=edit.kind)])
        if not place:
            raise BadEvent("the first chapter starts with the stream")
        step.removed = [edit.offset]
        if isinstance(edit, Move):
            neighbours = [chapters[place - 1], *chapters[place + 1 : place + 2]]
            if edit.to <= neighbours[0].offset or any(edit.to >= later.offset for later in neighbours[1:]):
                raise BadEvent("a chapter's start cannot reach its neighbour's: join the two instead")
            moved = await self._cut_at(record, edit.to, neighbours)
            title = cut.title or chapters[place].title
            step.placed = [replace(moved, found_at=cut.found_at, title=title, kind=chapters[place].kind)]
        return step

    async def _cut_at(self, record: Record, offset: int, neighbours: list[Chapter]) -> Cut:
        lines = await self._board.lines(record, offset) if record.aligned else []
        place = split_at(lines, offset)
        if place == len(lines) or lines[place].offset != offset:
            raise BadEvent(f"the server has no word at offset {offset}")
        time, earliest = lines[place].start, neighbours[0].start
        if time is None or earliest is None:
            return Cut(offset=offset, time=earliest, speech_before=None, found_at=None)
        # Speakers overlap, so a later word may have an earlier time.
        time = round(min([max(time, earliest), *(later.start or time for later in neighbours[1:])]), 3)
        before = lines[place - 1].end if place else None
        return Cut(offset=offset, time=time, speech_before=round(min(before or time, time), 3), found_at=None)

    async def _describe_changes(self, record: Record, step: Step) -> None:
        """Add to a step what the engine and the writer say of the chapters that it reshapes."""
        outline = self._board.outline(record, step)
        untitled = {cut.offset for cut in step.placed if cut.title is None}
        segments = [
            segment for segment in outline.segments if segment.offset in untitled | outline.undescribed
        ]
        if not (segments and record.aligned):
            return
        lines = await self._board.lines(record, segments[0].offset)
        options = replace(self._engines.options, threshold=1.0, longest=None, pace=None, agenda=None)
        start = _start(record, Choices(language=outline.choices.language, profile=outline.choices.profile))
        for segment in segments:
            end = segment.end_offset or record.words
            first = split_at(lines, segment.offset)
            spoken = lines[first : split_at(lines, min(end, segment.offset + DESCRIBED_WORDS))]
            run = await self._run([replace(start, longest=None), *map(_speech, spoken)], options)
            if not run.segments:
                continue
            found, summary = run.segments[0], next(iter(run.summaries), None)
            title = summary.title if summary else found.title
            step.descriptions.append(Description(segment.offset, end, found.keywords, summary))
            if segment.offset in untitled:
                step.placed = [replace(cut, title=title) for cut in step.placed]

    async def _run_again(self, record: Record, choices: Choices) -> Run:
        if record.open:
            raise BadEvent("a stream can be chaptered again once it has ended")
        lines = await self._board.lines(record)
        if not (record.aligned and lines and lines[0].offset == 0):
            raise BadEvent("the server missed some of this stream's speech, so it cannot chapter it again")
        cues = [
            _break(entry.body)
            async for page in self._board.pages(record, ["boundary", "break"])
            for entry in page
        ]
        titles = {cue.title for cue in cues if isinstance(cue, Break)}
        breaks = {
            cue.offset: Break(cue.title if cue.title in titles else None)
            for cue in cues
            if isinstance(cue, Boundary) and cue.reason == "break"
        }
        events: list[InputEvent] = [_start(record, choices)]
        for line in lines:
            events += [breaks[line.offset], _speech(line)] if line.offset in breaks else [_speech(line)]
        choices.agenda = choices.agenda or self._engines.options.agenda
        return replace(await self._run(events, self._engines.options), choices=choices)

    async def _run(self, events: list[InputEvent], options: Options) -> Run:
        """Chapter a `start` and some speech, with an engine of their own."""
        events = [*events, End()]
        for event in events:
            event.stream = events[0].stream
        segments: dict[int, Segment] = {}
        excerpts: list[Excerpt] = []
        async for turn in self._engines.feed(self._engines.new(options), events):
            segments |= {output.index: output for output in turn.outputs if isinstance(output, Segment)}
            excerpts += [
                part for part in turn.outputs if isinstance(part, Excerpt) and part.status == "closed"
            ]
        summaries = await self._summariser.write(excerpts, SUMMARY_SECONDS + 3 * len(excerpts))
        return Run(Choices(), list(segments.values()), summaries)


def _cut_of(outline: Outline, place: int) -> Cut:
    chapter = outline.chapters[place]
    return outline.cuts.get(chapter.offset) or Cut(
        offset=chapter.offset,
        time=chapter.start,
        speech_before=outline.chapters[place - 1].speech_end if place else None,
        found_at=chapter.offset,
    )


def _start(record: Record, choices: Choices) -> Start:
    return replace(record.start or Start(), stream=record.stream, session=record.session, **asdict(choices))


def _speech(line: Line) -> Word | Utterance:
    """A line as an event that takes up the same offsets, even if it is a correction of another length."""
    text, words = line.text, split_words(line.text)
    if len(words) != line.words:
        text = " ".join((words + ["-"] * line.words)[: line.words])
    end = None if line.start is None or line.end is None else max(line.start, line.end)
    return (Word if line.words == 1 else Utterance)(text, line.start, end, line.speaker, id=line.offset)
