"""Clock readings, such as 1:02:03.500."""

STAMP = r"(?:\d{1,5}:)?[0-5]?\d:[0-5]?\d[.,]\d{1,3}"


def parse_stamp(stamp: str) -> float:
    parts = stamp.replace(",", ".").split(":")
    return round(sum(float(part) * 60.0**power for power, part in enumerate(reversed(parts))), 3)


def short_stamp(seconds: float) -> str:
    """`4:05`, and `1:04:05` from one hour."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def full_stamp(milliseconds: int) -> str:
    """`00:04:05.000`."""
    seconds, fraction = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"
