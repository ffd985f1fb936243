"""Which files hold tests, by the conventions of their runners."""

import re

_TEST_FILE = re.compile(
    r"(^|/)("
    r"(tests?|test[_A-Z0-9][^/]*|[^/]*_tests?)\.py"
    r"|([^/]*[._-](test|spec)|test(-[^/]*)?|(__tests__|test)/.*)\.[cm]?[jt]sx?"
    r"|[^/]*_(test|unittest|spec)\.(go|rb|exs|dart|lua|c|cc|cpp|clj|sh|zig)"
    r"|test_[^/]*\.(rb|c|cc|cpp|sh|lua)"
    r"|([^/]*(Tests?|TestCase|Spec|[a-z]IT)|Test[A-Z][^/]*)\.(java|kt|scala|groovy|cs|php|swift|hs)"
    r"|src/test/.*\.(java|kt|scala|groovy)|tests/.*\.rs|[^/]*\.bats|t/[^/]*\.t"
    r")$"
)


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))
