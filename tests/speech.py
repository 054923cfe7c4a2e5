"""Made-up speech with known topic changes."""

import random

from segue import Break, End, Start, Tick, Utterance, Word
from segue.corpora.documents import Document, Line

STORIES = [
    [
        "Heavy rain has flooded towns along the river, forcing thousands of people from their homes.",
        "The river burst its banks overnight after a week of storms.",
        "Rescue crews used boats to reach families trapped by the flood water.",
        "They say the water is still rising in the lower part of the valley.",
        "Shelters have opened in schools for people whose homes are under water.",
        "Forecasters expect more rain, and the flood warning stays in place until Sunday.",
        "It is the worst flooding that the valley has seen in forty years.",
    ],
    [
        "The central bank has raised interest rates for the third time this year to fight inflation.",
        "The bank said that prices were still climbing far faster than wages.",
        "Higher rates will make mortgages and business loans more expensive.",
        "But economists think that inflation has now passed its peak.",
        "The bank's governor would not rule out another rise in rates next month.",
        "Shares fell after the announcement, and lenders began to raise their own rates.",
    ],
    [
        "In football, the league champions were knocked out of the cup by a team of amateurs last night.",
        "The only goal of the match came from a penalty in the final minute.",
        "The champions had hit the post twice, and had a goal ruled out for offside.",
        "Their coach said that his players had not taken the match seriously.",
        "Fans ran onto the pitch at the final whistle to cheer the winning team.",
        "They will play at home in the next round of the cup.",
    ],
    [
        "Astronomers have found a planet with water in its atmosphere, orbiting a nearby star.",
        "The planet is about twice the size of the Earth, and circles its star every month.",
        "A space telescope measured the starlight that passed through its atmosphere.",
        "The astronomers say that it is too early to tell whether the planet could support life.",
        "They plan to point the telescope at the star again in the spring.",
        "It is the smallest planet so far on which water has been seen.",
    ],
    [
        "Hospitals are cancelling operations as nurses begin a two day strike over pay.",
        "The nurses' union says that wards are dangerously short of staff.",
        "Emergency care will go on, but other patients have been told to stay away from hospital.",
        "The health ministry called the strike unnecessary, and said its pay offer was fair.",
        "Nurses on the picket line said that they would strike again if talks fail.",
        "The union and the ministry are due to meet on Friday.",
    ],
]

FRENCH_STORIES = [
    [
        "De fortes pluies ont inondé les villages de la vallée, et des milliers de familles ont dû partir.",
        "La rivière est sortie de son lit dans la nuit, après une semaine d'orages.",
        "Les pompiers ont utilisé des barques pour rejoindre les habitants bloqués par les eaux.",
        "Le niveau de l'eau continue de monter dans le bas de la vallée.",
        "Des écoles accueillent ceux dont la maison est inondée.",
        "La pluie doit encore tomber, et l'alerte aux crues est maintenue jusqu'à dimanche.",
    ],
    [
        "La banque centrale a relevé ses taux d'intérêt pour la troisième fois contre l'inflation.",
        "Selon la banque, les prix augmentent toujours bien plus vite que les salaires.",
        "Cette hausse des taux rendra les crédits plus chers pour les ménages et les entreprises.",
        "Mais les économistes pensent que le pic de l'inflation est passé.",
        "Le gouverneur de la banque n'exclut pas une nouvelle hausse le mois prochain.",
        "La Bourse a baissé après cette annonce sur les taux.",
    ],
    [
        "En football, les champions en titre ont été éliminés de la coupe par une équipe d'amateurs.",
        "Le seul but du match a été marqué sur penalty à la dernière minute.",
        "Les champions avaient touché deux fois le poteau, et un but leur a été refusé.",
        "Leur entraîneur estime que ses joueurs n'ont pas pris le match au sérieux.",
        "Les supporters ont envahi le terrain pour fêter la victoire de leur équipe.",
        "Elle jouera à domicile au prochain tour de la coupe.",
    ],
]


def newscast(order=range(5), name="news", timed=True, stories=STORIES):
    lines, clock = [], 0.0
    for story in order:
        for number, text in enumerate(stories[story]):
            end = clock + len(text.split()) / 2.7
            times = {"start": round(clock, 2), "end": round(end, 2)} if timed else {}
            lines.append(Line(text, boundary=number == 0, **times))
            clock = end + 0.3
    return Document(name, lines, "news", "en")


def two_voices():
    """Two presenters take turns, two lines each."""
    document = newscast()
    for number, line in enumerate(document.lines):
        line.speaker = "AB"[(number + 1) // 2 % 2]
    return document


def story_offsets(document):
    offsets = document.offsets()
    return [offsets[line] for line in document.boundaries()]


def messy_stream(name, seed, stories=4):
    """Every kind of event, with overlaps, stragglers, resends and a reset of the clock."""
    rng = random.Random(seed)
    timed, clock = rng.random() < 0.8, 0.0
    events = [
        Start(
            stream=name,
            session="s",
            profile=rng.choice([None, "news", "meeting"]),
            delay=rng.choice([None, 8]),
        )
    ]
    for _ in range(stories):
        for text in rng.choice(STORIES):
            text = text.lower().rstrip(".") if rng.random() < 0.3 else text
            speaker, words = rng.choice(["A", "A", "B", None]), text.split()
            clock = max(0.0, clock + rng.choice([0, 0.2, 1.5, -1.0]))
            spans = [
                (clock + 0.4 * n, clock + 0.4 * (n + 1)) if timed else (None, None) for n in range(len(words))
            ]
            if rng.random() < 0.2:
                events.append(Utterance(" ".join(words[:3]), *spans[0], speaker, False, stream=name))
            if rng.random() < 0.3:
                events += [
                    Word(word, *span, speaker, stream=name) for word, span in zip(words, spans, strict=True)
                ]
            else:
                said = Utterance(text, spans[0][0], spans[-1][1], speaker, stream=name, id=len(events))
                events += [said] * rng.choice([1, 1, 1, 2])
            clock += 0.4 * len(words)
            chance = rng.random()
            if chance < 0.03:
                events.append(Break(stream=name))
            elif chance < 0.08:
                events.append(Tick(clock + 30, stream=name))
            elif chance < 0.1:
                clock = 0.0
    return [*events, End(stream=name)]
