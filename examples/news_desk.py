"""A news desk that clips each new story once, and skips adverts, teasers and repeats.

    recogniser | python examples/news_desk.py recording.ts clips

It reads any live feed that Segue knows on standard input, while the channel is being recorded. The feed and
the recording must start together. FFmpeg cuts the clips.
"""

import re
import subprocess
import sys
from pathlib import Path

from segue import Engine, Options, Segment, SegueError
from segue.schemas.feeds import FeedDecoder

recording, folder = map(Path, sys.argv[1:])
folder.mkdir(exist_ok=True)
engine, decoder, seen = Engine(Options(profile="news")), FeedDecoder(), set()


def clip(story):
    name = "-".join([f"{story.index:03}", *re.findall(r"\w+", story.title.lower())])[:80]
    span = ["-ss", str(story.start), "-to", str(story.speech_end)]
    target = folder.resolve() / f"{name}{recording.suffix}"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-nostdin", "-y", *span, "-i", recording.resolve(), target], check=True
    )
    return target.name


def publish(outputs):
    for story in outputs:
        # A stream that ends on a break sends its last segment twice.
        if not isinstance(story, Segment) or story.status == "open" or story.index in seen:
            continue
        seen.add(story.index)
        if story.kind != "topic":
            print(f"Skipped, {story.kind}: {story.title}", flush=True)
        elif story.returns_to is not None:
            print(f"Skipped, told before as {story.returns_to:03}: {story.title}", flush=True)
        else:
            print(f"Clipped {clip(story)}", flush=True)


for message in sys.stdin.buffer:
    try:
        publish(engine.process(decoder.decode(message, "channel")))
    except SegueError as error:  # The recogniser reported a fault, or sent something unreadable.
        print(error, file=sys.stderr)
publish(engine.finish())
