"""Real Maven and Gradle in the sandbox, on a small build, with Debian's libraries as the cache."""

import asyncio
import os
import secrets
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from review import modes
from review.engine import review
from review.languages.suite import SuiteJob
from review.limits import Limits
from review.project_copy.project_copy import ProjectCopy
from review.subject import Subject
from review.verification.project_tests import runner, selection
from shared.verification import verify

DEBIAN = Path("/usr/share/maven-repo")
CART_FILE = "core/src/main/java/shop/Cart.java"
TEST_FILE = "app/src/test/java/shop/CartTest.java"
UNUSED_FILE = "core/src/main/java/shop/Unused.java"
CART = """package shop;
public class Cart {
    public static int total(int a, int b) {
        return a + b;
    }
}
"""
UNUSED = "package shop;\n\nclass Unused {}\n"
TOOL_TEST_FILE = "tool/src/test/java/shop/ToolTest.java"
TOOL_TEST = "package shop;\nclass ToolTest {\n    @org.junit.jupiter.api.Test void works() {}\n}\n"
JUNIT = [f"org.junit.jupiter:junit-jupiter-{part}:debian" for part in ("engine", "params")]
TEST = """package shop;
import static org.junit.jupiter.api.Assertions.*;
import java.io.File;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@DisplayName("A cart")
class CartTest {
    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void adds(int n) { assertEquals(1 + n, Cart.total(1, n)); }

    @Test
    void seesNoCredentials() {
        assertFalse(new File("CREDENTIALS").canRead());
        assertEquals(System.getenv("HOME"), System.getProperty("user.home"));
    }

    @Nested
    class WithOne {
        @Test
        @DisplayName("costs that one")
        void costsIt() { assertEquals(3, Cart.total(0, 3)); }
    }
}
"""


@pytest.fixture
def libraries():
    for needed in ("org/junit/jupiter", "org/apache/maven/plugins/maven-surefire-plugin"):
        if not (DEBIAN / needed).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No {needed}: see .ci/run")
    return DEBIAN


def pom(name, content):
    ids = f"<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>"
    levels = "".join(f"<maven.compiler.{n}>8</maven.compiler.{n}>" for n in ("source", "target"))
    start = f"<modelVersion>4.0.0</modelVersion>{ids}<properties>{levels}</properties>"
    return f"<project>{start}{content}</project>"


def depending_on(*coordinates):
    form = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    return (
        f"<dependencies>{''.join(form.format(*c.split(':')) for c in coordinates)}</dependencies>"
    )


@pytest.fixture
def maven_shop(project, home, program, libraries):
    """Three modules, for a user whose JUnit came through a mirror that needs a password."""
    program("mvn", "install Maven")
    repository = home / ".m2" / "repository"
    shutil.copytree(libraries, repository, copy_function=os.symlink)
    api = repository / "org/junit/jupiter/junit-jupiter-api/debian"
    (api / "_remote.repositories").write_text("junit-jupiter-api-debian.jar>company=\n")
    settings = home / ".m2" / "settings.xml"
    settings.write_text(
        "<settings><mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf>"
        "<url>https://mirror.invalid</url></mirror></mirrors><servers><server><id>company</id>"
        f"<password>{secrets.token_hex()}</password></server></servers></settings>"
    )
    modules = "".join(f"<module>{name}</module>" for name in ("core", "app", "tool"))
    return project.commit(
        {
            "pom.xml": pom("all", f"<packaging>pom</packaging><modules>{modules}</modules>"),
            "core/pom.xml": pom("core", ""),
            "app/pom.xml": pom("app", depending_on("shop:core:1", *JUNIT)),
            "tool/pom.xml": pom("tool", ""),
            CART_FILE: CART,
            TEST_FILE: TEST.replace("CREDENTIALS", str(settings)),
        }
    )


def reviewed(project, files, sandbox):
    subject = Subject(project.root, project.patches(files))
    result = asyncio.run(review(subject, modes.TEST, (), Limits(sandbox=sandbox, seconds=600)))
    return verify(result.tests, result.findings), result.findings


def check_selection(project, mapped_review):
    """Check that a file counts only if tests load its class, and which modules are tested."""
    project.commit({TOOL_TEST_FILE: TOOL_TEST})
    result, _ = mapped_review({CART_FILE: CART.replace("a + b", "b + a"), UNUSED_FILE: UNUSED})
    assert (result.status, result.passed, result.untested_files) == ("untested", 5, (UNUSED_FILE,))
    result, ran = mapped_review({CART_FILE: CART})
    assert (result.status, result.passed, ran) == ("passed", 5, {os.path.dirname(TEST_FILE)})


@pytest.mark.long
def test_maven_tests_a_changed_module_and_those_that_need_it(maven_shop, mapped_review):
    maven_shop.commit({"tool/pom.xml": pom("tool", depending_on(JUNIT[0]))})
    check_selection(maven_shop, mapped_review)


@pytest.mark.long
def test_maven_proves_a_regression_and_a_broken_build(maven_shop, sandbox):
    tool = "tool/src/main/java/Tool.java"
    files = {CART_FILE: CART.replace("+", "-"), tool: 'class Tool {\n\n    int size = "big";\n}\n'}
    result, findings = reviewed(maven_shop, files, sandbox())
    assert result.status == "failed"
    assert {(f.file, f.line, f.evidence): set(f.proof.tests) for f in findings} == {
        (tool, 3, "proven"): {"pom.xml::(build)"},
        (CART_FILE, 4, "proven"): {f"{TEST_FILE}::adds[2]", f"{TEST_FILE}::WithOne::costsIt"},
    }


GRADLE_BUILD = """
subprojects {
    apply plugin: 'java'
    repositories { maven { url = 'URL'; allowInsecureProtocol = true } }
    dependencies {
        testImplementation 'org.junit.jupiter:junit-jupiter:debian'
        testRuntimeOnly 'org.junit.platform:junit-platform-launcher:debian'
    }
    test { useJUnitPlatform() }
    task download {
        doLast { configurations.testCompileClasspath.files + configurations.testRuntimeClasspath.files }
    }
}
project(':app') { dependencies { implementation project(':core') } }
"""


@pytest.fixture
def gradle_shop(project, home, program, libraries):
    """Two projects, for a user whose Gradle has downloaded JUnit from a server that is gone."""
    gradle = program("gradle", "see .ci/run")
    handler = partial(SimpleHTTPRequestHandler, directory=libraries)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        properties = home / ".gradle" / "gradle.properties"
        project.commit(
            {
                ".gitignore": ".gradle\nbuild\n",
                "settings.gradle": "include 'core', 'app', 'tool'\n",
                "tool/build.gradle": "",
                "gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1\n",
                "build.gradle": GRADLE_BUILD.replace(
                    "URL", f"http://127.0.0.1:{server.server_port}"
                ),
                CART_FILE: CART,
                TEST_FILE: TEST.replace("CREDENTIALS", str(properties)),
            }
        )
        download = [gradle, "--no-daemon", "--gradle-user-home", properties.parent, "download"]
        done = subprocess.run(download, cwd=project.root, capture_output=True, text=True)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    properties.write_text(f"password={secrets.token_hex()}\n")
    return project


def test_gradle_runs_single_tests_from_the_users_cache(gradle_shop, sandbox, home):
    files = {CART_FILE: CART.replace("+", "-"), UNUSED_FILE: UNUSED}
    subject = Subject(gradle_shop.root, gradle_shop.patches(files))
    [suite] = selection.select(subject).suites
    wanted = [f"{TEST_FILE}::WithOne::costsIt", f"{TEST_FILE}::seesNoCredentials"]
    copy = ProjectCopy(subject, sandbox("bubblewrap"))
    try:
        result = asyncio.run(runner.run(copy, SuiteJob(suite, wanted, 600)))
    finally:
        copy.close()
    assert {case.id: case.status for case in result.cases.values()} == {
        "settings.gradle::(build)": "loaded",
        wanted[0]: "failed",
        wanted[1]: "passed",
    }
    assert result.cases[wanted[0]].error_line.endswith("expected: <3> but was: <-3>")
    assert (result.read, result.problem) == ({CART_FILE}, "")
    commands = [" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])]
    assert not [command for command in commands if str(home / ".codecouncil") in command]


@pytest.mark.long
def test_gradle_tests_a_changed_project_and_those_that_need_it(gradle_shop, mapped_review):
    check_selection(gradle_shop, mapped_review)


@pytest.mark.long
def test_a_method_that_the_build_filters_out_is_not_taken_to_pass(maven_shop, sandbox):
    test = (maven_shop.root / TEST_FILE).read_text()
    tagged = test.replace("@ParameterizedTest", '@Tag("slow")\n    @ParameterizedTest')
    build = (maven_shop.root / "app/pom.xml").read_text()
    filtering = build.replace("<properties>", "<properties><excludedGroups>slow</excludedGroups>")
    maven_shop.commit({TEST_FILE: tagged, "app/pom.xml": filtering})
    result, _ = reviewed(maven_shop, {CART_FILE: CART.replace("a + b", "b")}, sandbox("auto"))
    assert result.reason == f"adds in {TEST_FILE} did not run, and it uses the changed total"


@pytest.mark.long
def test_maven_runs_an_edited_test_as_it_was(maven_shop, sandbox):
    test = (maven_shop.root / TEST_FILE).read_text()
    edited = test.replace("1 + n,", "1 - n,").replace("assertEquals(3,", "assertEquals(-3,")
    patches = maven_shop.patches({CART_FILE: CART.replace("+", "-"), TEST_FILE: edited})
    subject = Subject(maven_shop.root, patches, requests=("Tidy up the cart.",))
    result = asyncio.run(review(subject, modes.TEST, (), Limits(sandbox=sandbox(), seconds=600)))
    failing = {test for finding in result.findings for test in finding.failing_tests}
    assert failing == {f"{TEST_FILE}::adds[2]", f"{TEST_FILE}::WithOne::costsIt"}
