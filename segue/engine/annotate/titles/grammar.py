"""The small words of each language, by the part that they can play in a title."""

from enum import IntEnum
from functools import cache


class Role(IntEnum):
    """A title starts and ends on content, may hold ARTICLE to AUXILIARY, skips fillers, stops at the rest."""

    CONTENT = 0
    ARTICLE = 1
    OF = 2
    PREPOSITION = 3
    AND = 4
    AUXILIARY = 5
    FILLER = 6
    PRONOUN = 7
    CLAUSE = 8
    VAGUE = 9
    COMMA = 10
    STOP = 11


STOP = "|"
_HESITATIONS = (
    "uh uhh um umm uhm er erm eh ehm ah hm hmm mm mmm mhm mm-hmm uh-huh huh oh ooh euh heu äh ähm öh"
)

# One entry for each role from ARTICLE to VAGUE, with a slash between them. Numbers count as articles.
_SMALL_WORDS = {
    "en": """a an the its their his her our your my
        two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
        seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand
        million billion / of /
        in on at for to from with by about into over after against between without under through during
        across among amid off up out down as via per versus vs than near within around before behind
        toward towards onto upon /
        and or & /
        is are was were be been being has have had will would can could should may might must not no
        isn't aren't wasn't won't can't cannot doesn't don't didn't hasn't haven't shouldn't / /
        i you he she it we they me him us them this that these those there here mine yours ours i'm i've
        i'll i'd you're you've you'll you'd he's he'll he'd she's she'll she'd it's it'll it'd we're we've
        we'll we'd they're they've they'll they'd that's that'll that'd there's there'll here's let's
        what's who's where's how's myself yourself himself herself itself ourselves themselves something
        anything nothing everything someone somebody anyone anybody everyone everybody nobody y'all em /
        but so because cause cuz if when whenever while where wherever which who whom whose what whatever
        how why whether although though unless until since then however therefore whereas nor either
        neither otherwise /
        yeah yes yep yup yah nah nope okay ok kay alright right well like just really actually basically
        literally obviously probably maybe perhaps definitely certainly totally exactly essentially
        absolutely honestly hopefully apparently anyway anyways very quite pretty rather too also even
        still already again now ever never always often sometimes usually only much many more most some any
        all each every both such other others another same own else one ones lot lots bit kind kinda sort
        sorta thing things stuff way am do does did doing done get gets got getting go goes going gone went
        gonna wanna gotta want wants wanted know knows knew think thinks thought mean means meant guess
        suppose say says said saying tell told see let shall wouldn't couldn't weren't hadn't ain't dunno
        thank thanks please sorry hello hi hey bye goodbye wow oops whoa ha aha blah sure cool awesome
        guys guy folks today tonight yesterday tomorrow mr mrs ms mr. mrs. ms. etc cetera yet enough
        indeed having able seems seem according including called titled talk talking talked mentioned
        reporting morning afternoon evening
        correspondent
        monday tuesday wednesday thursday friday saturday sunday damn fucking shit hell gosh nice fine""",
    "fr": """le la les l' un une son sa ses leur leurs notre nos votre vos mon ma mes
        deux trois quatre cinq six sept huit dix vingt cent mille / de du des d' /
        à au aux en dans sur pour par avec sans sous contre entre vers chez après avant depuis pendant
        lors près devant parmi /
        et ou /
        est sont a ont été être avoir était étaient avait avaient sera seront serait aurait auraient aura
        va vont peut peuvent doit doivent pourrait devrait fut ne n' pas se s' / /
        je j' tu il elle on nous vous ils elles me m' te t' moi toi lui eux y ce c' cet cette ces ça cela
        ceci celui celle ceux celles celui-ci celle-ci /
        mais donc or car que qu' qui quoi dont où quand comme si lorsque lorsqu' puisque puisqu' parce
        alors puis pourquoi comment ni quel quelle quels quelles lequel laquelle tandis cependant pourtant /
        oui non ouais bon ben bah hein voilà voici bref enfin bien très trop assez peu plus moins aussi
        encore déjà toujours jamais tout tous toute toutes même mêmes autre autres chaque plusieurs
        quelque quelques certains certaines chose choses truc fait faire faut dit dire suis êtes sommes ai
        as avez avons vais allez allons vraiment justement notamment également effectivement ici là aujourd'
        hui hier demain soir matin maintenant ensuite ainsi selon jusqu' merci bonjour bonsoir monsieur
        madame m. mme beaucoup rien abord ailleurs afin ayant étant soit environ désormais peut-être
        direction explications précisions reportage correspondant correspondante envoyé envoyée
        lundi mardi mercredi jeudi vendredi samedi dimanche""",
    "de": """der die das den dem ein eine einen einem einer seine seinen seiner seinem ihre ihren ihrer
        ihrem unser unsere zwei drei vier fünf sechs sieben acht neun zehn / des eines von vom /
        in im an am auf für mit bei beim zu zum zur nach aus über unter vor gegen ohne um durch zwischen
        wegen seit bis ins als ab /
        und oder /
        ist sind war waren sein hat haben hatte hatten wird werden wurde wurden worden kann können soll
        sollen muss müssen will wollen sei habe könnte würde nicht kein keine sich / /
        ich du er sie es wir ihr man mich mir dich dir uns euch ihn ihm ihnen dies diese dieser dieses
        diesen diesem etwas nichts alles mein meine /
        aber denn dass weil wenn ob da wie was wer wo warum doch sondern obwohl während nachdem damit dann
        deshalb jedoch bevor /
        ja nein also halt eben mal so auch noch schon nur sehr ganz mehr viel viele alle immer wieder
        jetzt nun hier dort heute gestern morgen eigentlich einfach genau gut okay naja vielleicht
        natürlich wirklich gibt geht sagte sagt sagen machen bin danke bitte hallo guten abend herr frau
        dabei dazu dafür davon darauf bereits ebenfalls mittlerweile möglicherweise erklärte etwa andere
        anderen einige laut
        montag dienstag mittwoch donnerstag freitag samstag sonntag""",
    "es": """el la los las un una unos unas su sus nuestro nuestra mi mis
        dos tres cuatro cinco seis siete ocho nueve diez / de del /
        a al en con por para sin sobre entre contra desde hasta hacia tras ante durante bajo /
        y e o u /
        es son era eran fue fueron ser sido está están estaba estar ha han había haber será serán puede
        pueden podría debe va van no se / /
        yo tú él ella ellos ellas nosotros usted ustedes me te nos le les lo este esta estos estas ese esa
        esos esas esto eso algo nada /
        pero que qué porque cuando donde como cómo si aunque mientras quien cual ni sino entonces luego /
        sí pues bueno vale sea bien muy más menos ya también tan mucho muchos muchas poco todo todos toda
        todas otro otra otros otras cada mismo aquí ahí allí ahora hoy ayer mañana siempre nunca solo así
        hay hace hacer tiene tienen tengo vamos creo dijo dice decir cosa cosas gracias hola buenas buenos
        señor señora según después antes además
        lunes martes miércoles jueves viernes sábado domingo""",
    "it": """il lo la i gli le l' un una uno un' suo sua suoi loro / di d' del dello della dei degli delle
        dell' /
        a ad al alla ai alle all' da dal dalla dall' in nel nella nei nelle nell' con su sul sulla sull'
        per tra fra contro dopo senza /
        e ed o /
        è sono era erano stato stata essere ha hanno aveva sarà può deve non si / /
        io tu lui lei noi voi mi ti ci c' vi ne questo questa questi queste quello quella /
        ma che chi cui perché quando dove come se mentre però quindi allora poi /
        sì no cioè ecco insomma beh bene molto più meno anche ancora già sempre mai tutto tutti ogni altro
        qui ora oggi ieri domani così cosa fare fatto detto ho abbiamo siamo grazie buonasera buongiorno""",
    "pt": """o a os as um uma seu sua seus suas / de do da dos das /
        em no na nos nas ao aos à às com por pelo pela para pra sem sobre entre contra após até /
        e ou /
        é são era foi foram ser sido está estão tem têm será vai vão pode deve não se / /
        eu tu ele ela eles elas nós você vocês me lhe este esta esse essa isto isso /
        mas que quem porque quando onde como embora enquanto então nem /
        sim né tipo bem bom boa muito mais menos já também ainda sempre nunca tudo todos outro aqui aí
        agora hoje ontem amanhã assim coisa fazer disse há vamos obrigado obrigada olá""",
    "nl": """de het een hun haar onze / van /
        in op aan voor met bij naar uit over onder tegen door om te tot na zonder tussen /
        en of /
        is zijn was waren heeft hebben had wordt worden werd zal zullen kan kunnen moet niet geen zich / /
        ik jij je hij zij ze wij we jullie u men mij ons hem dit dat deze die er iets /
        maar want omdat als dan toen terwijl wat wie waar hoe waarom dus /
        ja nee nou ook nog al wel heel erg meer veel alle nu hier daar vandaag gisteren zo even gewoon
        eigenlijk goed gaat gaan zegt zei heb ben bedankt goedenavond""",
    "ru": """ / / в во на с со к по из за от до для о об при про у без после против между над под /
        и или / был была было были будет будут может не / /
        я ты он она оно мы вы они меня нас вас его её ее их им ему мне нам это этот эта эти этого этом то /
        но а что чтобы как когда где если потому который которая которые которых кто хотя /
        да нет ну вот так там тут здесь уже ещё еще очень только тоже также все всё просто вообще типа
        значит сейчас сегодня вчера есть же бы ли спасибо здравствуйте""",
    "ja": """ / の / を が に で へ は から への での による では には / と や / / えー えーと えっと あの
        あのー / / /
        今日 本日 昨日 明日 次 私 皆 今 思 言 方 続""",
    "zh": """ / 的 / 在 对 對 从 從 向 / 和 与 與 及 以及 / 是 了 将 將 已经 已經 正在 / 嗯 呃 啊 /
        我们 我們 你们 你們 他们 他們 我 你 她 它 这个 這個 那个 那個 这些 這些 这 這 大家 /
        但是 因为 因為 所以 如果 然后 然後 而且 虽然 雖然 /
        今天 昨天 明天 现在 現在 目前 就是 一个 一個 一下 非常 可以 表示 觉得 覺得 什么 什麼 接下来 接下來
        下面 首先
        来看 來看 下一条 下一條 你好 谢谢 謝謝 吗 嗎 呢 吧 也 很""",
}
LANGUAGES = tuple(_SMALL_WORDS)

# The words that turn a clause's sense round.
_NEGATIONS = {
    "en": """not no never without cannot nor neither none nobody nothing isn't aren't wasn't weren't won't
        can't don't doesn't didn't hasn't haven't hadn't shouldn't wouldn't couldn't ain't
        deny denies denied denying refuse refuses refused prevent prevents prevented failed fails""",
    "fr": "ne n' pas jamais sans aucun aucune non ni",
    "de": "nicht kein keine keinen keiner keinem nie niemals ohne",
    "es": "no nunca sin ningún ninguna ni jamás",
    "it": "non mai senza nessun nessuna",
    "pt": "não nunca sem nenhum nenhuma",
    "nl": "niet geen nooit zonder",
    "ru": "не нет без никогда",
}


@cache
def negations(language: str) -> frozenset[str]:
    return frozenset(_NEGATIONS.get(language, "").split())


@cache
def roles(language: str) -> dict[str, Role]:
    """The role of each small word of one of `LANGUAGES`; for "", those that all languages share."""
    found = dict.fromkeys(_HESITATIONS.split(), Role.FILLER) | {",": Role.COMMA, STOP: Role.STOP}
    if language:
        for role, words in enumerate(_SMALL_WORDS[language].split("/"), Role.ARTICLE):
            found |= dict.fromkeys(words.split(), Role(role))
    return found
