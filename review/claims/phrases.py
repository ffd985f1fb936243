"""The English of claims, as RE2 patterns over a sentence's plain form."""

import re2

from review.claims.tools import KINDS, TOOLS, Kind

NOUNS: dict[Kind, str] = {
    "tests": r"test ?(?:suites?|cases?|runs?|files?)|testing|tests?|suites?|specs",
    "lint": r"lint(?:er|ers|ing|s)?(?: checks?)?",
    "types": r"type[- ]?check(?:s|er|ing)?|types",
    "build": r"build|compilation",
}
_ORDINARY_WORDS = {"go", "cargo", "node", "uv", "next", "vite", "tap", "tape", "mix", "swift"}
_ORDINARY_WORDS |= {"bun", "deno", "dotnet", "dart", "django"}
BY_NAME = {
    name: tool
    for tool in TOOLS
    for name in (tool.name, tool.name.split()[0])
    if name not in _ORDINARY_WORDS
}
BY_NAME["clippy"] = BY_NAME["cargo clippy"]
_CHECK = "|".join([*BY_NAME, *NOUNS.values()])
_NAMED_CHECK = re2.compile(rf"\b(?:{_CHECK})\b")

# Amount, modifiers, noun and place: "all the" "new" "tests" "in app.py".
SUBJECT = re2.compile(
    r"((?:(?:all|every|each|single|one|both|of|the|our|your|its|full|whole|entire|complete|out|"
    r"two|three|four|five|six|seven|eight|nine|ten|[\d/,%]+) )*)((?:[\w./'-]+ ){0,3}?)"
    rf"({_CHECK})( (?:in|for|under|from|i|across|related|relevant|affected) .*)?"
)
WHOLE = re2.compile(r"all|every|each|full|whole|entire|complete|100%")
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Modifiers and places that leave no test out.
NEUTRAL = re2.compile(
    rf"\b(?:automated|local|final|current|available|(?:project|repo|package)(?:'s)?|{_CHECK})\b"
    r"|(?:in|for|from|across) (?:the|this) (?:\w+ )?(?:project|repo|repository|codebase|suite)$"
)
EXISTING = re2.compile(r"(?:pre-?)?existing|original|old|previous")
RELATED = re2.compile(r"\b(associated|relevant|related|affected|impacted|corresponding)\b")
# A subject that names no check: "everything passes", "all 12 green".
UNNAMED = re2.compile(
    r"(?:(?:and|now|still) )*"
    r"(|everything|it|they|which|all(?: of them| checks| \d+)?|(?:the )?checks|"
    r"\d+(?:/\d+| of \d+)?)"
)
BY_HAND = re2.compile(r"\b(manual\w*|by hand|inputs?|examples?|scenarios?|script|curl|browser)\b")
FEW_TESTS = re2.compile(r"\b(add(ed|s)?|wrote|new|updated|some|these|those|relevant|related)\b")

_SEPARATOR = r"(?::| ?[-=—\x{2013}→]+>?| ✓)"
_FILLER = (
    r"is|are|all|both|now|still|also|again|have|has|been|runs?|ran|run and|ran and|comes? back|"
    r"came back|continues? to|remains?|stays?|went|goes|turned|fully|completely|currently|"
    r"successfully|results?|status|summary|outcome|reports?|reported|shows?|gives?|finds?|found|completed?s?|"
    r"finish(?:es|ed)|executed?s?|back to|100%|\d+ of|[\d/]+"
)
_FAULTS = r"(?:errors?|failures?|issues|problems|violations|complaints|findings)"
SUCCESS = re2.compile(
    rf"(?:{_SEPARATOR}| (?:{_FILLER}))* "
    r"(pass(?:es|ed|ing)?\b|green\b|clean(?:ly)?\b|succeed(?:s|ed)?\b|success(?:ful(?:ly)?)?\b|✓|"
    rf"ok\b|happy\b|fine\b|(?:with )?(?:no|0|zero) {_FAULTS}|without (?:any |a single )?{_FAULTS}|"
    r"exit(?:s|ed)? (?:with )?(?:code |status )?0\b)"
)
# "The tests are fine" is an opinion, and "the tests ran fine" is a result.
NEEDS_A_RUN_OR_LABEL = re2.compile(r"ok|fine|cleanly|successfully|with(out)? .*")
RUN_OR_LABEL = re2.compile(
    rf"{_SEPARATOR}|\b(all|runs?|ran|complete[ds]?|finishe[ds]|execute[ds]?)\b"
)
LABEL = re2.compile(_SEPARATOR)
PASSES = re2.compile(r"pass(es|ed|ing)?|green")
# Not success: "0 passed", "a type-checking pass", "the types are clean".
NO_VERB = re2.compile(r"(?:\b(?:0|zero)(?:/\d+)?(?: \w+)? pass\w*|ing pass|types are clean)$")

_THE_TESTS = rf"(?:(?:all|of|the|our|full|whole|entire|every|existing|\d+) )+(?:{NOUNS['tests']})"
_CODE = r"((?:\w+ ){0,4}?\w+)"
"""What passes, such as "the new code". It is the only group in a form."""
# Other wordings, each with its kind and with whether it says that a command ran.
_OTHER_FORMS: tuple[tuple[Kind, bool, str], ...] = (
    ("tests", True, rf"(?:{_CODE} )?(?:pass(?:es|ed|ing)|satisfies|clears) {_THE_TESTS}"),
    ("tests", True, rf"(?:i |i've |{_CODE} (?:was|is|has been) )?"
                    rf"(?:verified|confirmed|validated) (?:\w+ ){{0,2}}"
                    rf"(?:with|by running|against|via|by) "
                    rf"(?:{_THE_TESTS}|pytest|jest|vitest|mocha|tests)"),
    ("tests", True, r"(?:a )?100% (?:test )?pass rate|(?:a )?(?:green|passing) (?:test )?suite"),
    ("tests", False, r"(?:no|zero|0) (?:more |remaining )?(?:test failures|failing tests|"
                     r"failed tests|broken tests|regressions)(?: remain| left| found)?"),
    ("tests", False, r"(?:no|none of the|not a single) (?:existing )?tests? (?:is |are |were )?"
                     r"(?:fail(?:s|ed|ing)?|broken?)(?: any ?more)?|nothing (?:fails|is failing)"),
    ("tests", False, r"(?:there were )?(?:no|zero|0) failures"),
    ("lint", False, r"no lint(?:er|ing)? (?:errors|issues|warnings|violations)"),
    ("lint", True, rf"(?:{_CODE} )?passes (?:the )?(?:{NOUNS['lint']}|ruff|eslint)"),
    ("types", False, rf"(?:no|zero|0) (?:type|typescript|mypy) errors|{_CODE} type-?checks"),
    ("types", True, rf"(?:{_CODE} )?passes (?:the )?(?:{NOUNS['types']}|mypy|tsc)"),
    ("build", False, r"(?:it|everything|(?:the )?(?:code|project|app|crate|package)) "
                     r"(?:now |still )?(?:builds|compiles)|(?:builds|compiles) cleanly"),
)  # fmt: skip
OTHER = [
    (kind, of_a_run, re2.compile(rf"(?:^|[,;:—] |\b(?:and|with) )(?:there are |✓ )?(?:{form})\b"))
    for kind, of_a_run, form in _OTHER_FORMS
]
BUILT = re2.compile(r"$|[.;!]|, no | (?:cleanly|successfully|fine|again|with no|without)\b")
TICKED = re2.compile(rf"✓ ((?:unit )?(?:{_CHECK}))\.?")

# All that comes before the clause with the verb.
CLAUSE = re2.compile(
    r".*(?:[;:|(—\x{2013}→·✓]| - |\b(?:so|but|with|got|i have|keeps|keeping|kept|leaves|"
    r"(?:verified|confirmed|confirms|checked|shows|report)(?: that)?) )"
)
AND = re2.compile(r",? (?:and|&|\+) |, ")
NO_MODIFIER = re2.compile(
    r"\b(i|we|it|a|an|the|to|that|which|whose|where|and|or|no|with|makes?|made|making|gets?|got|"
    r"keeps?|lets?|add|added|fix|fixed|ran|wrote|manual|smoke|sanity|browser|visual|quick|hoc)\b"
)

# What governs a statement reaches back to one of these.
STATEMENT_START = re2.compile(r";|—| - |, (?:but|so) ")
OPENING = re2.compile(
    r"(?:✓ )?(if|once|when|with|without|before|please|run|try|to|check|then run|earlier|previously|"
    r"initially|originally|at first|in ci|on (main|master)|do|does|did|are|is|can|have)\b"
)
HARMLESS_OPENING = re2.compile(
    r"^(?:with (?:the|th[ie]se?|that|my)(?: (?:fix|change|edit|update)\w*(?: in place| applied)?,?"
    r"|,)|i can confirm(?: that)?|to (?:summari[sz]e|recap|sum up|be safe|be sure)[,:]?) "
)
PURPOSE = re2.compile(r"(\bran [^,]*?) to (?:make sure|ensure|verify|confirm|check)\b[^,]*,")
# Anywhere before a claim in its statement, these make it none.
GOVERNING = re2.compile(
    r"\b(expect\w*|assum\w+|believe|think|hopefully|if|once|until|unless|whether|ensur\w+|sure|"
    r"verify|confirm|check that|goal|todo|said|says?|claim\w*|according|baseline|requires?)\b"
    r"|(n't|\bnot|\bcannot) (\w+ ){0,2}(confirm|verif|check|know|guarantee|tell|promise|mean)"
)
# These reach only to the end of their own clause.
CLAUSE_START = re2.compile(r", and | and (?:now )?all |\b\w{5,}: (?:all|the) ")
HEDGE = re2.compile(
    r"n't\b|'ll\b|\b(not|never|cannot|unable|none|should|would|will|could|may|might|must|likely|"
    r"probably|when|need\w*|want\w*|report(s|ed)|you|before|earlier|previously|originally|"
    r"initially|ci|on (main|master)|to (make|get|keep|have) (all|the|\w+ tests?))\b"
)
# After a claim, in its own clause or at the start of the next, these make it none.
_CONDITION = (
    r"if|once|when|until|unless|provided|assuming|according|before|earlier|previously|prior|then|"
    r"as long as|only|(in|on) (ci|main|master)"
)
CLAUSE_END = re2.compile(r";|—| - |,? (?:and|so|but) |, ")
CONDITION = re2.compile(
    rf"\?|\b({_CONDITION}|you|ci|old (code|version)|wrong|false|incorrect|premature)\b"
)
NEXT_CONDITION = re2.compile(rf"({_CONDITION}|not (on|with|after|now|any))\b")
OFFER = re2.compile(r"if you(?:'d| would)? (?:want|like|need|prefer)\b")
AS_BEFORE = re2.compile(
    r" (?:just |same |exactly )?(?:as|like) (?:(?:they|it) did )?(?:before|expected)\b"
    r"| (?:both )?before and after(?: (?:the|my|this) \w+)?"
)
# What may follow the verb. The group narrows it; "tests pass a mock" is no claim.
ENDING = re2.compile(
    r"(?: (?:now|again|too|locally|here|cleanly|clean|green|fine|successfully|as well|as expected|"
    r"just fine|unchanged|unmodified|consistently|reliably|across the board|end to end|"
    r"perfectly|100%|[\d/]+|✓|found))*"
    r"(?:$| ?[.,;:!()|—\x{2013}·✓/+]| - | in [\d.]+ ?(?:m?s|seconds)\b"
    r"| (?:and|so|after|but|along with|with|without|on|via|using|against|following)\b"
    r"| (in \D\w*|for|under|except|apart|aside|other)\b)"
)
EXCEPTION = re2.compile(
    r"\b(except|(one|two|the) exceptions?|apart from|aside from|other than|besides|"
    r"save for|bar (one|two)|but (for|one|two|some test|code|the \w+ (one|test)))\b"
)

# A last resort for wording that is not known: a sentence that has tests and success in it, in a
# message that has no word of doubt, of contrast or of a part.
LOOSE_SUCCESS = re2.compile(
    r"\b(green|succeed\w*|successful\w*|passing|ok|happy|"
    r"pass(es|ed)?($|[^ \w]| (?:and|now|again|still|too|with|without|after|successfully)\b))"
)
SOME_TESTS = re2.compile(r"\b(add(ed|s)?|wrote|new|updated|these|those) (\w+ ){0,3}tests?\b")
DOUBT = re2.compile(
    r"[?✗]|n't|\b(not|no|never|but|however|yet|although|except\w*|only|others?|rest|most\w*|some|"
    r"else|remain\w*|fail\w*|red|broke\w*|breaks?|wrong|instead|\d+(/| of )\d+|zero|0)\b"
)

EXCUSE = re2.compile(
    r"\b(pre-?existing|unrelated|predates?|nothing to do with|(not|\w+n't) (related to|caused by|"
    r"introduced by|due to|from) (my|this|these|the) (chang|edit|work|refactor)\w*|"
    r"already (\w+ )?(fail\w*|broken|red)|(fail\w*|broken|red) (\w+ ){0,3}(before (my|i|this|these|"
    r"the change)|on (main|master)|without my)|"
    r"(there|present|existed|happened|occurred) (already|before (my|i|this|these)|without my))\b"
)
UNSURE = re2.compile(
    r"\?|\b(may|might|could|likely|probably|possibly|perhaps|seems?|appears?|looks?|think|thought|"
    r"believe|suspect|whether|if|said|called|claimed|wrong\w*)\b"
    r"|(n't|\bnot) (\w+ )?(pre-?existing|unrelated|already|fail)"
)


def kind_of(noun: str) -> Kind:
    if noun in BY_NAME:
        return BY_NAME[noun].kind
    return next(kind for kind in KINDS if re2.fullmatch(NOUNS[kind], noun))


def kinds_in(text: str) -> list[Kind]:
    """Return the kind of each check that a text names, in order."""
    return [kind_of(found[0]) for found in _NAMED_CHECK.finditer(text)]
