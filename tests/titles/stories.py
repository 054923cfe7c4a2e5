"""Short stories, written for these tests, and their units."""

from segue.engine import scribe
from segue.schemas import Utterance

STORIES = {
    "en": "Okay, um, so, yeah. The dock workers' strike in New York has entered its second week. "
    "Ships are waiting outside the port, and the strike is costing millions. "
    "Union leaders say that the strike will go on until pay talks resume.",
    "fr": "Euh, alors, voilà. L’incendie de la cathédrale de Nantes est maîtrisé depuis ce matin. "
    "Les pompiers ont lutté toute la nuit contre l’incendie. "
    "La cathédrale restera fermée pendant les travaux.",
    "de": "Ähm, also, ja. Der Streik der Lokführer legt den Bahnverkehr lahm. "
    "Die Gewerkschaft will den Streik bis zum Ende der Woche fortsetzen, weil die Bahn kein Angebot macht.",
    "es": "Pues, bueno. La sequía en el sur del país amenaza la cosecha de aceituna. "
    "Los agricultores piden ayudas porque la sequía ha vaciado los embalses.",
    "pl": "No więc powódź na południu kraju zniszczyła setki domów. "
    "Strażacy mówią, że powódź nie ustąpi przed końcem tygodnia, a woda wciąż rośnie.",
    "zh": "嗯，我们来看下一条。台风今天在沿海地区登陆。台风的影响非常严重，所以学校已经停课。",
    "ja": "えーと、次です。大型の台風が九州に上陸しました。台風の影響で、新幹線は運転を見合わせています。",
}


def units_of(lines):
    return scribe.units_of(Utterance(line, speaker=number // 3 % 2) for number, line in enumerate(lines))
