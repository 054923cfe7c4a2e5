"""A live news channel's chapters, as markers in its HLS playlist.

    recogniser | python examples/news_to_hls.py live.m3u8 marked.m3u8

It reads any live feed that Segue knows on standard input. After each message it copies the packager's
playlist, with a date range for each story so far. The feed and the playlist must start together.
"""

import sys
from datetime import datetime
from pathlib import Path

from segue import Engine, Options, Segment, SegueError, Start
from segue.schemas.chapters import hls_date_range
from segue.schemas.feeds import FeedDecoder

DATE_TAG = "#EXT-X-PROGRAM-DATE-TIME:"
playlist, marked = map(Path, sys.argv[1:])
first_date = playlist.read_text("utf-8").partition(DATE_TAG)[2].split()[0]

engine, decoder, markers = Engine(Options(profile="news")), FeedDecoder(), []
engine.process([Start(stream="channel", started_at=datetime.fromisoformat(first_date))])


def publish(outputs):
    # A published tag may not change, so each story keeps its first title and lasts until the next one.
    markers.extend(
        hls_date_range(out) for out in outputs if isinstance(out, Segment) and out.status == "open"
    )
    tags = "".join(f"{marker}\n" for marker in markers)
    draft = marked.with_suffix(".tmp")
    draft.write_text(playlist.read_text("utf-8").replace("#EXTINF", f"{tags}#EXTINF", 1), "utf-8")
    draft.replace(marked)


for message in sys.stdin.buffer:
    try:
        publish(engine.process(decoder.decode(message, "channel")))
    except SegueError as error:  # The recogniser reported a fault, or sent something unreadable.
        print(error, file=sys.stderr)
publish(engine.finish())
