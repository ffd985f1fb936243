"""The languages whose code can be run. Findings in any other stay unproven."""

from review.languages import javascript, python
from review.languages.language import Language

LANGUAGES = (python.LANGUAGE, javascript.LANGUAGE)


def of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), None)


def named(name: str) -> Language | None:
    return next((language for language in LANGUAGES if language.name == name), None)
