"""A news story's category: the nearest of IPTC's top-level media topics."""

from functools import cache

import numpy as np

from segue.engine.scorer import Floats
from segue.engine.vectors import unit_length
from segue.models.encoder import Encoder

# The names are IPTC's. The examples are this project's own.
_EXAMPLES = {
    "arts, culture, entertainment and media": """new film and its actors; singer's album and concert;
        television show and its host; novel, author and book prize; museum, painting and theatre;
        celebrity and awards ceremony; newspapers, journalists and broadcasters""",
    "conflict, war and peace": """troops fighting in the war; air strikes and missile attacks;
        suicide bombing by militants; ceasefire and peace talks; rebels, coup and the army;
        protesters clash with security forces; terrorist attack and hostages; soldiers killed in combat""",
    "crime, law and justice": """police arrest a suspect; murder trial, jury and sentence;
        court ruling and lawsuit; shooting and stabbing investigated by police; robbery, theft and fraud;
        prosecutors file charges; prison and inmates; drug smuggling; kidnapping and assault""",
    "disaster, accident and emergency incident": """earthquake kills and rescuers search;
        firefighters battle a fire; plane crash; car crash on the highway; train derails or ship sinks;
        floods and landslides force evacuations; explosion and building collapse;
        hurricane damage and victims""",
    "economy, business and finance": """stock market and share prices; company profits and takeover;
        central bank, interest rates and inflation; trade and tariffs; oil and fuel prices;
        recession, debt and bailout; house prices and mortgages; shops, sales and customers;
        airline or car maker""",
    "education": "schools, teachers and pupils; university students and tuition; exams and the curriculum",
    "environment": """climate change and carbon emissions; pollution of air and water;
        endangered wildlife and conservation; forests, oceans and recycling""",
    "health": """virus outbreak and infections; vaccines and medicines; hospitals, doctors and patients;
        cancer and heart disease study; diet, obesity and mental health; food poisoning and recall""",
    "human interest": """pet dog or zoo animal; royal wedding, birthday or anniversary;
        lottery winner or world record; heartwarming reunion and kindness of strangers""",
    "labour": "workers on strike and trade unions; job cuts and unemployment; wages and pensions",
    "lifestyle and leisure": """holiday travel and tourism; recipes, cooking and restaurants;
        fashion, home and garden; hobbies, games and festivals""",
    "politics": """election campaign, candidates and voters; parliament votes on a bill;
        president and prime minister; senators, Republicans and Democrats; diplomats, summit and sanctions;
        minister resigns from the government; mayor, governor and the budget;
        nuclear negotiations between countries""",
    "religion": "the pope, bishops and the church; mosque, temple and worshippers; pilgrims and holy days",
    "science and technology": """space mission, rocket and astronauts; scientists make a discovery;
        astronomers, planets and stars; fossils and genes;
        software, computers and the internet; artificial intelligence and robots;
        hackers and data security""",
    "society": """immigrants and refugees; poverty, homelessness and charity; racism and civil rights;
        marriage, families and equality""",
    "sport": """football match and goals; basketball and baseball playoffs; tennis or golf tournament;
        Olympic athletes and medals; team, coach and players; cricket, rugby and motor racing""",
    "weather": """weather forecast and temperatures; rain, showers and clouds; snow and winter storm;
        sunshine and heat wave; tropical storm approaches""",
}
CATEGORIES = tuple(_EXAMPLES)


def category(gist: Floats, encoder: Encoder) -> str:
    """Halfway between the nearest example and the category as a whole."""
    scores = [(examples @ gist).max() + centre @ gist for examples, centre in _vectors(encoder)]
    return CATEGORIES[int(np.argmax(scores))]


@cache
def _vectors(encoder: Encoder) -> list[tuple[Floats, Floats]]:
    embedded = [encoder.embed(examples.split(";")) for examples in _EXAMPLES.values()]
    return [(vectors, unit_length(vectors.sum(axis=0, keepdims=True))[0]) for vectors in embedded]
