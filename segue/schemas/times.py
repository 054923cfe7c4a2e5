"""Clock readings, such as 1:02:03.500."""

FRAMES_PER_SECOND = 30
"""A timecode does not say its rate. A wrong guess costs under a quarter of a second at 24 or 25."""


def parse_stamp(clock: str) -> float:
    parts = clock.replace(",", ".").replace(";", ":").split(":")
    fraction = 0.0
    if len(parts) == 4:
        frames = parts.pop()
        fraction = int(frames) / 1000 if len(frames) == 3 else min(int(frames) / FRAMES_PER_SECOND, 0.99)
    return round(sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts))) + fraction, 3)


def short_stamp(seconds: float) -> str:
    """`4:05`, and `1:04:05` from one hour."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def full_stamp(milliseconds: int) -> str:
    """`00:04:05.000`."""
    seconds, fraction = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"
