"""Maven and Gradle take their plugins and JUnit from Debian's packages."""

from pathlib import Path

import pytest

from tests.support import write
from tests.toolchains.compiled_support import wrong_broken_right
from tests.toolchains.support import check, outcomes, run_with

pytestmark = pytest.mark.toolchains

FILE = "src/main/java/demo/Stats.java"
TARGET = f"{FILE}::Stats.distinct"
SLOW = """\
    public static int distinct(char[] values) {
        int total = 0;
        for (int at = 0; at < values.length; at++) {
            int other = 0;
            while (other < at && values[other] != values[at]) {
                other++;
            }
            total += other == at ? 1 : 0;
        }
        return total;
    }
"""
FAST = """\
    public static int distinct(char[] values) {
        boolean[] seen = new boolean[1 << 16];
        int total = 0;
        for (char value : values) {
            total += seen[value] ? 0 : 1;
            seen[value] = true;
        }
        return total;
    }
"""
WRONG = FAST.replace("0 : 1", "1 : 1")
BROKEN = FAST.replace("return total", "return tutal")
SOURCES = {
    FILE: f"package demo;\n\npublic class Stats {{\n{SLOW}}}\n",
    "src/main/java/demo/Bench.java": """\
package demo;

public class Bench {
    public static void main(String[] arguments) {
        char[] values = new char[60000];
        for (int at = 0; at < values.length; at++) values[at] = (char) at;
        System.out.println(Stats.distinct(values));
    }
}
""",
    "src/test/java/demo/StatsTest.java": """\
package demo;

public class StatsTest {
    @org.junit.Test
    public void counts() {
        org.junit.Assert.assertEquals(2, Stats.distinct(new char[] {3, 1, 3}));
    }
}
""",
}
REPOSITORY = Path("/usr/share/maven-repo")
JUNIT = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"


def plugin(name):
    versions = (REPOSITORY / f"org/apache/maven/plugins/maven-{name}-plugin").glob("*/*.jar")
    newest = max((jar.parent.name for jar in versions), key=lambda v: [*map(int, v.split("."))])
    return (
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{newest}</version></plugin>"
    )


def pom():
    return f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>demo</groupId><artifactId>stats</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
    </dependency>
  </dependencies>
  <build><plugins>{"".join(map(plugin, ("resources", "compiler", "surefire")))}</plugins></build>
</project>
"""


@pytest.mark.slow
def test_a_run_under_maven_has_the_users_settings_without_their_secrets(tmp_path):
    server = "<servers><server><id>a</id><password>hunter2</password></server></servers>"
    settings = f"<settings><localRepository>{REPOSITORY}</localRepository>{server}</settings>"
    write(Path.home(), {".m2/settings.xml": settings})
    root = write(tmp_path / "my project", {**SOURCES, "pom.xml": pom()})
    bench = "! grep hunter2 ~/.m2/settings.xml && java -cp target/classes demo.Bench"
    flags = ("--bench", bench, "--sandbox", "required")
    env = {"MAVEN_OPTS": f"-Duser.home={Path.home()} -XX:TieredStopAtLevel=1"}
    rewrites = [WRONG, BROKEN, FAST]
    run = wrong_broken_right(root, TARGET, rewrites, "variable tutal", *flags, env=env)
    assert "expected:<2> but was:<3>" in run["iterations"][0]["note"]
    assert "`mvn -o -B test` passes (1 test)" in " ".join(run["best"]["evidence"])


def test_gradle_tests_are_counted_from_their_reports(tmp_path):
    jars = ", ".join(map(repr, JUNIT.split(":")))
    script = f"apply plugin: 'java'\ndependencies {{ testImplementation files({jars}) }}\n"
    root = write(tmp_path / "project", {**SOURCES, "build.gradle": script})
    env = {"GRADLE_OPTS": f"-Duser.home={Path.home()} -XX:TieredStopAtLevel=1"}
    (Path.home() / ".gradle/caches").mkdir(parents=True)
    result = check(root, TARGET, FAST, "--eval", "echo 1", env=env)
    assert "`gradle --offline --no-daemon test` passes (1 test)." in result["evidence"]


def test_class_files_beside_the_sources_are_never_stale(tmp_path):
    """javac compiles a file that it was not given only if that is newer than its class."""
    files = {name.split("java/", 1)[1]: text for name, text in SOURCES.items()}
    test = f"export CLASSPATH=.:{JUNIT}; javac demo/StatsTest.java"
    test += " && java org.junit.runner.JUnitCore demo.StatsTest"
    root, target = write(tmp_path / "project", files), "demo/Stats.java::Stats.distinct"
    run, _ = run_with(root, target, [FAST, WRONG, BROKEN], "--test", test, "--eval", "echo 1")
    assert outcomes(run) == ["kept", "tests", "invalid"]
