"""Ruby, PHP and Bash projects, with their real interpreters and test runners."""

import pytest

from tests.support import user_files, write
from tests.toolchains.support import check, outcomes, refusal, run_with

pytestmark = pytest.mark.toolchains

RUBY = """\
module Lists
  # Keeps the first of each.
  def self.unique(items)
    items.each_with_object([]) { |item, seen| seen << item unless seen.include?(item) }
  end

  def self.idle = 1
end
"""
MINITEST = """\
require "minitest/autorun"
require "lists"

class ListsTest < Minitest::Test
  def test_order = assert_equal([3, 1], Lists.unique([3, 1, 3]))
  def test_empty = assert_empty(Lists.unique([]))
  def test_later = skip
end
"""
RSPEC = """\
require "lists"

RSpec.describe Lists do
  it("keeps order") { expect(Lists.unique([3, 1, 3])).to eq([3, 1]) }
  it("takes nothing") { expect(Lists.unique([])).to eq([]) }
  it("comes later")
end
"""
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n'
RUBY_REWRITES = [
    f"def self.unique(items)\n  {body}\nend"
    for body in ("items.uniq.sort", "items.uniq + * 2", "items.uniq")
]
RUBY_BENCH = "ruby --disable-gems -Ilib -rlists -e 'Lists.unique((1..9000).to_a)'"

PHP = """\
<?php
namespace Shop;

final class Lists
{
    public static function unique(array $items): array
    {
        $seen = [];
        foreach ($items as $item) {
            if (!in_array($item, $seen, true)) {
                $seen[] = $item;
            }
        }
        return $seen;
    }
}
"""
PHPUNIT = """\
<?php
require_once __DIR__ . '/../src/Lists.php';

final class ListsTest extends PHPUnit\\Framework\\TestCase
{
    public function testOrder() { $this->assertSame([3, 1], Shop\\Lists::unique([3, 1, 3])); }
    public function testEmpty() { $this->assertSame([], Shop\\Lists::unique([])); }
}
"""
PHP_REWRITES = [
    f"public static function unique(array $items): array\n{{\n    {body}\n}}"
    for body in (
        "return $items;",
        "return $items $items;",
        "return array_keys(array_flip($items));",
    )
]
PHP_BENCH = "php -n -r 'require \"src/Lists.php\"; Shop\\Lists::unique(range(1, 30000));'"

BASH = """\
total() {
  local sum=0 number
  for number in "$@"; do
    sum=$(expr "$sum" + "$number")
  done
  echo "$sum"
}
"""
BATS = """\
setup() { source "$BATS_TEST_DIRNAME/../lib/sums.sh"; }
@test "adds" { [ "$(total 1 2 3)" = 6 ]; }
@test "takes nothing" { [ "$(total)" = 0 ]; }
@test "comes later" { skip; }
"""
BASH_REWRITES = [
    f"total() {{\n  {body}\n}}"
    for body in ('echo "$#"', "echo 1; fi", 'local IFS=+\n  echo "$((0${1+"+$*"}))"')
]
BASH_BENCH = "bash -c 'source lib/sums.sh; total {1..150}'"

PROJECTS = {
    "ruby": (
        {"lib/lists.rb": RUBY, "test/lists_test.rb": MINITEST, "Rakefile": RAKEFILE},
        "lib/lists.rb::unique",
        RUBY_REWRITES,
        RUBY_BENCH,
    ),
    "php": (
        {"src/Lists.php": PHP, "tests/ListsTest.php": PHPUNIT},
        "src/Lists.php::unique",
        PHP_REWRITES,
        PHP_BENCH,
    ),
    "bash": (
        {"lib/sums.sh": BASH, "test/sums.bats": BATS},
        "lib/sums.sh::total",
        BASH_REWRITES,
        BASH_BENCH,
    ),
}


@pytest.mark.parametrize("language", PROJECTS)
def test_a_wrong_rewrite_is_discarded_and_a_right_one_confirmed(language, tmp_path):
    files, target, rewrites, bench = PROJECTS[language]
    root = write(tmp_path / "mon projet é", files)
    before = user_files(root)
    run, _ = run_with(root, target, rewrites, "--bench", bench)
    assert outcomes(run) == ["tests", "invalid", "kept"]
    assert run["best"]["iteration"] == 3
    assert "passes (2 tests)" in str(run["best"])
    assert user_files(root) == before


@pytest.mark.parametrize(
    ("path", "tests"), [("gem/spec/lists_spec.rb", RSPEC), ("gem/test/test_lists.rb", MINITEST)]
)
def test_rubys_other_runners_are_found_in_a_subfolder(path, tests, tmp_path):
    root = write(tmp_path, {"gem/lib/lists.rb": RUBY, path: tests})
    target, score = "gem/lib/lists.rb::unique", "echo -$(wc -c <gem/lib/lists.rb)"
    wrong, right = (check(root, target, RUBY_REWRITES[at], "--eval", score) for at in (0, 2))
    assert (wrong["verdict"], right["verdict"]) == ("rejected", "better")
    assert "[1, 3]" in str(wrong)
    assert "passes (2 tests)" in str(right)


def test_a_target_that_no_test_reaches_is_refused(tmp_path):
    root = write(tmp_path, PROJECTS["ruby"][0])
    message = refusal(root, "lib/lists.rb::idle", "def self.idle = 2", "--eval", "echo 1")
    assert "No test reaches Lists.idle" in message


def test_a_rewrite_that_ends_the_tests_early_is_not_taken_for_a_pass(tmp_path):
    script = 'source lib/sums.sh; total 1 2 >"$TMPDIR/sum"; [ "$(cat "$TMPDIR/sum")" = 3 ]\n'
    files = {"lib/sums.sh": BASH, "check.sh": script, "Makefile": "test:\n\tbash check.sh\n"}
    rewrite = "total() {\n  exit 0\n}"
    result = check(write(tmp_path, files), "lib/sums.sh::total", rewrite, "--eval", "echo 1")
    assert result["verdict"] == "rejected"
    assert "ends the process" in str(result)
