"""A short made-up meeting, to write out in every format."""

NAMES = ("Ina Holt", "Per Lind")
TALK = [
    (3, 8, NAMES[0], "The ferry missed two crossings last week."),
    (11, 17, NAMES[1], "Was it the engine, or the weather?"),
    (61, 66, NAMES[0], "The engine, and the spare part is late."),
    (72, 79, NAMES[1], "Then the winter timetable has to wait."),
    (130, 136, NAMES[0], "Next comes the lighting on the pier."),
    (141, 147, NAMES[1], "Three of the lamps are still dark."),
]


def clock(seconds):
    return f"{seconds // 60}:{seconds % 60:02}"


def long_clock(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def spoken(seconds):
    amounts = [(seconds // 60, "minute"), (seconds % 60, "second")]
    return ", ".join(f"{n} {unit}{'s' * (n != 1)}" for n, unit in amounts if n) or "0 seconds"
