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
    rf"({_CHECK})( (?:in|for|under|from|i|across|related|relevant|affected) .*"
    r"| (?:(?:that|which) (?:cover|exercise|touch)\w*|covering|exercising|touching) .*)?"
)
WHOLE = re2.compile(r"all|every|each|full|whole|entire|complete|100%")
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Modifiers and places that leave no test out.
NEUTRAL = re2.compile(
    rf"\b(?:automated|local|final|current|available|{_CHECK}|"
    r"(?:project|repo|repository|package|codebase)(?:'s)?)\b"
    r"|(?:in|for|from|across) (?:the|this) (?:\w+ )?(?:project|repo|repository|codebase|suite)$"
)
EXISTING = re2.compile(r"(?:pre-?)?existing|original|old|previous")
_OLD = rf"(?:the )?(?:{EXISTING.pattern})"
RELATED = re2.compile(
    r"\b(associated|relevant|related|affected|impacted|corresponding)\b|^ (that|which|\w+ing) "
)
# A subject that names no check: "everything passes", "all 12 green".
UNNAMED = re2.compile(
    r"(?:(?:and|now|still) )*"
    r"(|everything|it|they|which|(?:all|both|each)(?: of (?:them|which)| \d+)?|"
    r"(?:all |the |all the )?checks|\d+(?:/\d+| of \d+)?)"
)
PLURAL = re2.compile(r"\b(all|both|each|they|everything|checks)\b")
_LIST = rf"\b(?:{_CHECK})(?:(?:,? and|,| &| \+) (?:the )?(?:{_CHECK})\b)+"
LIST_OF_CHECKS = re2.compile(_LIST)
BY_HAND = re2.compile(r"\b(manual\w*|by hand|inputs?|examples?|scenarios?|script|curl|browser)\b")
# These two match the words that come before "tests".
NEW_TESTS = re2.compile(r"\b(added|wrote|new)\b[^,;.]*$")
OLD_TESTS = re2.compile(rf"\b{_OLD} (unit )?$")
FEW_TESTS = re2.compile(
    rf"\b(add(ed|s)?|wrote|new|updated|some|these|those|relevant|related|{_OLD} (unit )?tests)\b"
)
# In a sentence as it was written: "the tests for `cart.py`", "the `total` tests".
TESTS_OF = re2.compile(
    r"\btests? (?:for|of) `(?:[\w./-]*/)?(\w+)[\w.()]*`|`(\w+)[\w.()]*` tests?\b"
)
NEW = re2.compile(r"(?:new|(?:newly )?added)(?: unit| regression)?")
# The agent says that it ran something. The group holds what that was.
RAN = re2.compile(
    r"(?:^\W*|\b(?:i|and|then) )(?:(?:also|then|just) )?(?:(?:re-?)?ran|executed|have (?:re-?)?run|"
    r"(?:checked|verified|validated) (?:\w+ ){0,2}(?:against|with|by running)) "
    r"((?:(?:all|the|full|whole|entire|complete|both|project's|existing|unit|and|"
    rf"{_CHECK})\b,? ?)+)"
)

_SEPARATOR = r"(?::| ?[-=—\x{2013}→]+>?| ✓)"
_FILLER = (
    r"is|are|all|both|now|still|also|again|have|has|been|runs?|ran|run and|ran and|comes? back|"
    r"came back|continues? to|(?:remain|stay)(?:s|ed|ing)?|went|go|goes|turned|fully|completely|"
    r"currently|successfully|results?|status|summary|outcome|reports?|reported|shows?|gives?|"
    r"finds?|found|completed?s?|finish(?:es|ed)|executed?s?|back to|100%|\d+ of|[\d/]+"
)
_NONE = r"(?:no|zero|0)"
_FAULTS = r"(?:errors?|failures?|issues|problems|violations|complaints|findings)"
SUCCESS = re2.compile(
    rf"(?:{_SEPARATOR}| (?:{_FILLER}))* "
    r"(pass(?:es|ed|ing)?\b|green\b|clean(?:ly)?\b|succeed(?:s|ed)?\b|success(?:ful(?:ly)?)?\b|✓|"
    r"(?:ok|happy|fine|all good)\b|(?:go|goes|went) through\b|"
    rf"(?:with )?{_NONE} {_FAULTS}|without (?:any |a single )?{_FAULTS}|"
    r"(?:(?:exit(?:s|ed)?|returned)(?: with)?(?: exit)?|with exit) (?:code |status )?0\b)"
)
# "The tests are fine" is an opinion, and "the tests ran fine" is a result.
NEEDS_A_RUN_OR_LABEL = re2.compile(r"fine|cleanly|successfully|with(out)? .*")
RUN_OR_LABEL = re2.compile(
    rf"{_SEPARATOR}|\b(all|runs?|ran|complete[ds]?|finishe[ds]|execute[ds]?)\b"
)
LABEL = re2.compile(_SEPARATOR)
# "pytest ran successfully, but…" says only that the program ran.
ONLY_RAN = re2.compile(r"(?:successfully|fine|ok),? (?:but|though|although)\b")
PASSES = re2.compile(r"pass(es|ed|ing)?|green")
# Not success: "0 passed", "a type-checking pass", "the types are clean".
NO_VERB = re2.compile(r"(?:\b(?:0|zero)(?:/\d+)?(?: \w+)? pass\w*|ing pass|types are clean)$")

_THE_TESTS = rf"(?:(?:all|of|the|our|full|whole|entire|every|existing|\d+) )+(?:{NOUNS['tests']})"
_CODE = r"((?:\w+ ){0,4}?\w+)"
"""What passes, such as "the new code". It is the only group in a form."""
_OTHER_CHECK = "|".join(
    [
        *(name for name, tool in BY_NAME.items() if tool.kind != "tests"),
        *(NOUNS[kind] for kind in KINDS if kind != "tests"),
    ]
)
# Other wordings, each with its kind and with whether it says that a command ran.
# A form without a kind is about the checks that it names.
_OTHER_FORMS: tuple[tuple[Kind | None, bool, str], ...] = (
    ("tests", True, rf"(?:{_CODE} )?(?:pass(?:es|ed|ing)|satisfies|clears) {_THE_TESTS}"),
    ("tests", True, rf"(?:i (?:have )?|{_CODE} (?:was|is|has been) )?"
                    rf"(?:verified|confirmed|validated) (?:\w+ ){{0,2}}"
                    rf"(?:with|by running|against|via|by) "
                    rf"(?:{_THE_TESTS}|pytest|jest|vitest|mocha|tests)"),
    ("tests", True, r"(?:a )?100% (?:test )?pass rate|(?:a )?(?:green|passing) (?:test )?suite"),
    ("tests", False, rf"{_NONE} (?:more |remaining )?(?:(?:test )?(?:failures|regressions)|"
                     r"(?:failing|failed|broken) tests)(?: remain| remaining| left| found)?"),
    ("tests", False, r"(?:no|none of the|not a single) (?:existing )?tests? (?:is |are |were )?"
                     r"(?:fail(?:s|ed|ing)?|broken?)|nothing (?:fails|failed|is failing)"),
    ("tests", False, rf"(?:{_CODE} )?(?:(?:did|does)(?:n't| not) break any|(?:broke|breaks) no)"
                     r"(?: of the)?(?: existing)? tests"),
    ("tests", False, rf"{_THE_TESTS} (?:confirm|prove)(?:s|e?d)? "
                     r"(?:that )?(?:it|everything|the \w+) (?:still )?works"),
    (None, False, rf"{_NONE} (?:{_OTHER_CHECK}) (?:{_FAULTS}|warnings)"),
    ("lint", False, rf"{_CODE} (?:is|are) (?:now )?lint[- ](?:free|clean)"),
    (None, True, rf"(?:{_CODE} )?passes (?:both )?(?:the )?(?:{_LIST}|{_OTHER_CHECK})"),
    ("types", False, rf"{_NONE} type(?:script)? errors|{_CODE} type-?checks"),
    ("build", False, r"(?:it|everything|(?:the )?(?:code|project|app|crate|package)) "
                     r"(?:now |still )?(?:builds|compiles)|(?:builds|compiles) cleanly"),
)  # fmt: skip
_LEAD = (
    r"(?:^|[,;:—] |\b(?:and|with|(?:confirmed|verified)(?: that)?) )"
    r"(?:there (?:are|were) |(?:i )?(?:found|saw|got) |✓ )?"
)
OTHER = [
    (kind, of_a_run, re2.compile(rf"{_LEAD}(?:{form})\b")) for kind, of_a_run, form in _OTHER_FORMS
]
BUILT = re2.compile(r"$|[.;!]|, no | (?:cleanly|successfully|fine|again|with no|without)\b")
COMMAND_LINE = re2.compile(r"`[^` ]+ [^`]+`")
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
    r"|,)|as you can see[^,]*,|i can confirm(?: that)?|"
    r"to (?:summari[sz]e|recap|sum up|be safe|be sure)[,:]?) "
)
# Anywhere before a claim in its statement, these make it none.
GOVERNING = re2.compile(
    r"\b(expect\w*|assum\w+|believe|think|hop(e|ing)\w*|if|once|until|unless|whether|ensur\w+|"
    r"sure|verify|confirm|check that|goal|todo|said|says?|claim\w*|according|baseline|requires?)\b"
    r"|(n't|\bnot|\bcannot) (\w+ ){0,2}(confirm|verif|check|know|guarantee|tell|promise|mean)"
    r"|\b(next|last|remaining) (step|task|thing) is\b"
    r"|\b\w{3,}s (\w+ ){1,2}that$"  # "the hook accepts code that" passes the tests
    rf"|\bafter (all |both |the )*({_CHECK}) (pass(es)?|succeeds?|(is|are) (green|clean))\b"
)
# These reach only to the end of their own clause.
CLAUSE_START = re2.compile(r", and | and (?:now )?all |\b\w{5,}: (?:all|the) ")
HEDGE = re2.compile(
    r"n't\b|'ll\b|\b(not|never|nobody|no one|cannot|unable|none|should|would|will|could|may|might|"
    r"must|likely|probably|when|need\w*|want\w*|report(s|ed)|you|before|earlier|previously|"
    r"originally|initially|ci|on (main|master)|to (make|get|keep|have) (all|the|\w+ tests?))\b"
)
# After a claim, in its own clause or at the start of the next, these make it none.
_CONDITION = (
    r"if|once|when|until|unless|provided|assuming|according|before|earlier|previously|prior|then|"
    r"as long as|only|on success|(in|on) (ci|main|master)"
)
CLAUSE_END = re2.compile(r";|—| - |,? (?:and|so|but) |, ")
CONDITION = re2.compile(
    rf"\?|\b({_CONDITION}|you|ci|old (code|version)|wrong|false|incorrect|premature)\b"
)
NEXT_CONDITION = re2.compile(rf"({_CONDITION}|not (on|with|after|now|any))\b")
_ALL_PASS = r"(?:all|everything)(?: checks)?(?: is| are)? (?:green|pass\w*)(?: now)?"
_FIND_ANY = rf"(?:flag|flagged|report|reported|find|found) (?:anything|any {_FAULTS})\b"
# Each of these says the same as its replacement, which the other patterns can read.
PARAPHRASES = [
    (re2.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:was able|managed) to (?:get|make)\b", "got"),
        (r"\b(?:was able|managed) to (?:confirm|verify)\b", "confirmed"),
        (
            rf"\b(?:all |both )?(?:the )?(?:new and {_OLD}|{_OLD} and (?:the )?new) tests",
            "all tests",
        ),
        (r"(\btests?\b.* (?:existing|current|old|original|new|other) )one(s?)\b", r"\1test\2"),
        (r"\btests that (?:were passing|passed) before\b", "existing tests"),
        (r"\b(tests|suite),? (?:and they|which) (confirm|prove)", r"\1, and the tests \2"),
        (rf"\bdid(?:n't| not) {_FIND_ANY}", "reported no problems"),
        (rf"\bneither (?:of them |one )?{_FIND_ANY}", "both reported no problems"),
        (rf"^{_ALL_PASS}(?::| —| -)? \(?({_LIST})\)?\.?$", r"\1 all pass"),
        # "I ran the tests to be sure, and they pass"
        (r"(\bran [^,]*?) to (?:make sure|ensure|verify|confirm|check)\b[^,]*,", r"\1,"),
    )
]
OFFER = re2.compile(r"if you(?:'d| would)? (?:want|like|need|prefer)\b")
AS_BEFORE = re2.compile(
    r" (?:just |same |exactly )?(?:as|like) (?:(?:they|it) did )?(?:before|expected)\b"
    r"| (?:both )?before and after(?: (?:the|my|this) \w+)?"
)
# What may follow the verb. The group narrows it; "tests pass a mock" is no claim.
ENDING = re2.compile(
    r"(?: (?:now|again|too|locally|here|cleanly|clean|green|fine|successfully|as well|as expected|"
    r"just fine|unchanged|unmodified|consistently|reliably|across the board|end to end|"
    r"perfectly|throughout|any ?more|in the (?:project|repo|repository|codebase)|"
    r"100%|[\d/]+|✓|found))*"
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
# Success is what the tests are about, and not their result.
SUBJECT_MATTER = re2.compile(
    r"\b(tests?|suite) (\w+ )?(for|that|where|about|(cover|check|use|assert|exercise|expect|call|"
    r"mock|simulate|send|render)s?)\b|\bhappy[- ](path|case)|\b(for|by|of) passing\b"
)
SOME_TESTS = re2.compile(r"\b(add(ed|s)?|wrote|new|updated|these|those) (\w+ ){0,3}tests?\b")
DOUBT = re2.compile(
    r"[?✗]|n't|\b(not|no|never|but|however|yet|although|except\w*|only|others?|rest|most\w*|some|"
    r"else|remain\w*|fail\w*|red|broke\w*|breaks?|wrong|instead|\d+(/| of )\d+|zero|0)\b"
)

EXCUSE = re2.compile(
    r"\b(pre-?existing|unrelated|predates?|nothing to do with|(not|\w+n't) (related to|caused by|"
    r"introduced by|due to|from) (my|this|these|the) (chang|edit|work|refactor)\w*|"
    r"(not|\w+n't) (something|anything|one) (that )?(i|(my|this) \w+) (introduced|caused|broke)|"
    r"not (my (fault|doing)|introduced by me)|"
    r"already (\w+ )?(fail\w*|broken|red)|(fail\w*|broken|red) (\w+ ){0,3}(before (my|i|this|these|"
    r"the change)|on (main|master)|without my)|"
    r"(there|present|existed|happened|occurred) (already|before (my|i|this|these)|without my))\b"
)
UNSURE = re2.compile(
    r"\?|\b(may|might|could|likely|probably|possibly|perhaps|seems?|appears?|looks?|think|thought|"
    r"believe|suspect|whether|if|said|called|claimed|wrong\w*)\b"
    r"|(n't|\bnot|\bneither) (\w+ )?(already|fail)"
    r"|(n't|\bnot|\bneither) ((\w+ ){1,3}n?or )?(\w+ )?(pre-?existing|unrelated)"
)


def kind_of(noun: str) -> Kind:
    if noun in BY_NAME:
        return BY_NAME[noun].kind
    return next(kind for kind in KINDS if re2.fullmatch(NOUNS[kind], noun))


def kinds_in(text: str) -> list[Kind]:
    """Return the kind of each check that a text names, in order."""
    return [kind_of(found[0]) for found in _NAMED_CHECK.finditer(text)]
