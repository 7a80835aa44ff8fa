"""Every setting, declared once. The flags, the MCP schema and all checks come from here.

A setting has a type (value_types.py), a help text and a default. Only the user can set it, unless
it has a `Policy` (policy.py). It also needs a row in docs/settings.md, in
editors/vscode/package.json and in editors/neovim/doc/evolve.txt, which tests compare with this.
"""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal

from evolve_lsp.core.goals import USUAL_GOAL
from evolve_lsp.core.snapshot import OUTPUT_FOLDER
from evolve_lsp.settings.fields import Field, fields_of
from evolve_lsp.settings.policy import May, Policy, Reach
from evolve_lsp.settings.search_table import SearchTable
from evolve_lsp.settings.value_types import (
    Address,
    Count,
    Dollars,
    FilePath,
    FilePaths,
    Models,
    Patterns,
    Positive,
    Prices,
    Program,
    Seconds,
    ShellCommand,
    Variables,
)

_OPEN = Policy(May.SET)
_OPEN_FOR_SEARCH = Policy(May.SET, tools=("start",))
_OPEN_IN_OWN_PROJECT = Policy(May.SET, reach=Reach.NOWHERE)
_WITH_PROFILE = ("profile", "check", "start")
_OPEN_FOR_PROFILE = Policy(May.SET, tools=_WITH_PROFILE)
_PROFILED_COMMAND = Policy(May.SET, tools=_WITH_PROFILE, reach=Reach.NOWHERE)


@dataclass(frozen=True)
class AgentHelp:
    """A setting's description in the MCP schema, if that differs from its help."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    goal: Annotated[str, "what to improve, in your own words", _OPEN] = USUAL_GOAL
    iterations: Annotated[
        Positive,
        "attempts in all, discards included",
        AgentHelp("attempts in all, discards included (usually 10)"),
        _OPEN_FOR_SEARCH,
    ] = 10
    test: Annotated[
        ShellCommand | None,
        "exit 0 passes (default: detected)",
        AgentHelp("shell command that runs the tests; exit 0 passes (default: detected)"),
        _PROFILED_COMMAND,
    ] = None
    eval: Annotated[
        ShellCommand | None,
        "prints a score; higher is better",
        AgentHelp(
            "shell command that prints a score; higher is better (default: the calls are timed)"
        ),
        _OPEN_IN_OWN_PROJECT,
    ] = None
    bench: Annotated[
        ShellCommand | None,
        "is timed; lower is better",
        AgentHelp(
            "the slow shell command, as in `python report.py`. It is timed, and its output must "
            "stay the same; not together with `eval`"
        ),
        _PROFILED_COMMAND,
    ] = None
    workload: Annotated[
        FilePath | None, "a file that defines make_inputs(rng, size)", Policy(May.NAME_PATH_INSIDE)
    ] = None
    suite: Annotated[
        FilePath | None,
        "a file of tasks that scores a prompt or a skill",
        AgentHelp("a TOML file of tasks, and of the trial that scores a prompt or a skill on each"),
        Policy(May.NAME_PATH_INSIDE),
    ] = None
    metric: Annotated[
        Literal["time", "memory", "judge"] | None,
        "what to score (default: time)",
        _OPEN_IN_OWN_PROJECT,
    ] = None
    scope: Annotated[
        Literal["target", "file", "project"] | None,
        "what a rewrite may change (default: file; project with no target)",
        AgentHelp(
            "what a rewrite may change: the target alone; also its class, constants and helpers "
            "in its file (default); or also the project's functions that it calls (default with "
            "no target)"
        ),
        _OPEN,
    ] = None
    models: Annotated[
        Models,
        "rules, anthropic:MODEL[@EFFORT], claude-cli:MODEL[@EFFORT], openai:MODEL or command:CMD",
        AgentHelp(
            "rules (free, Python only), anthropic:MODEL[@EFFORT] or openai:MODEL "
            "(default: the user's)"
        ),
        Policy(May.NARROW_MODELS, tools=("start",), reach=Reach.ALL_PROJECTS, refuses_typos=True),
    ] = ()
    jobs: Annotated[Positive, "proposals in flight", _OPEN_FOR_SEARCH] = 4
    max_cost: Annotated[
        Dollars,
        "the most that a run may spend",
        AgentHelp("US dollars that the run may spend, up to the user's own limit"),
        Policy(May.LOWER, tools=("start",), reach=Reach.ALL_PROJECTS, refuses_typos=True),
    ] = 5.0
    max_time: Annotated[
        Seconds | None,
        "when to stop searching and confirm",
        AgentHelp("seconds after which to stop searching and confirm"),
        _OPEN_FOR_SEARCH,
    ] = None
    timeout: Annotated[
        Seconds | None,
        "for one command (default: from the baseline)",
        AgentHelp("seconds for one command (default: from the baseline)"),
        _OPEN_FOR_PROFILE,
    ] = None
    model_timeout: Annotated[
        Seconds | None,
        "how long a model may stay silent",
        AgentHelp("seconds for which a model may stay silent"),
        _OPEN_FOR_SEARCH,
    ] = None
    python: Annotated[
        Program | None, "the project's interpreter (default: detected)", _OPEN_FOR_PROFILE
    ] = None
    sandbox: Annotated[
        Literal["auto", "off", "required"],
        "confine commands",
        AgentHelp("may be made stricter than the user's, never looser"),
        Policy(May.TIGHTEN_SANDBOX, tools=_WITH_PROFILE, reach=Reach.ALL_PROJECTS),
    ] = "auto"
    allow_network: Annotated[
        bool, "let sandboxed commands use the network", Policy(May.TURN_OFF, tools=())
    ] = False
    readable: Annotated[FilePaths, "let sandboxed commands read here"] = ()
    writable: Annotated[FilePaths, "let sandboxed commands write here"] = ()
    pass_env: Annotated[Variables, "a model key that trials may see, by name"] = ()
    scheduler: Annotated[Address | None, "a Dask scheduler for trials and task folders"] = None
    seed: Annotated[Count | None, "for the run's random choices", _OPEN] = None
    output_dir: Annotated[
        FilePath, "where runs are kept", Policy(May.NAME_PATH_INSIDE, tools=())
    ] = OUTPUT_FOLDER
    include: Annotated[
        Patterns, "copy these files, and show their values", Policy(May.SET, agent=May.NOT_SET)
    ] = ()
    exclude: Annotated[
        Patterns,
        "leave these out of the copy and prompts",
        Policy(
            May.SET,
            agent=May.ADD_PATTERNS,
            tools=_WITH_PROFILE,
            reach=Reach.ALL_PROJECTS,
            refuses_typos=True,
        ),
    ] = ()
    allow_untested: Annotated[bool, "accept a rewrite that is not fully checked", _OPEN] = False
    allow_cache: Annotated[bool, "allow state that outlives a call", _OPEN] = False
    allow_change: Annotated[
        bool,
        "allow answers that differ from the original's",
        AgentHelp("allow answers that differ from the original's; only if the user asks for it"),
        _OPEN,
    ] = False
    prices: Annotated[Prices, "US dollars per million tokens, by model"] = field(
        default_factory=dict
    )
    search: Annotated[
        SearchTable,
        "tunes the search, as in islands=2",
        AgentHelp('tunes the search, as in {"islands": 2}'),
        _OPEN_FOR_SEARCH,
    ] = field(default_factory=dict)

    withheld: tuple[str, ...] = field(default=(), kw_only=False)
    """Not a setting: the user's own `exclude`, which a repository's `include` may not disclose."""


class Setting(Field):
    @property
    def name(self) -> str:
        """The setting's key in files."""
        return self.attribute.replace("_", "-")

    @property
    def flag(self) -> str:
        return "--model" if self.name == "models" else f"--{self.name}"

    @property
    def editor_name(self) -> str:
        first, *rest = self.attribute.split("_")
        return first + "".join(word.title() for word in rest)

    @property
    def policy(self) -> Policy:
        return self.find(Policy) or Policy()

    @property
    def tools(self) -> tuple[str, ...]:
        """The MCP tools that take the setting as an argument."""
        return () if self.policy.rule(for_agent=True) is May.NOT_SET else self.policy.tools


SETTINGS = tuple(Setting(**vars(one)) for one in fields_of(Settings))
BY_ATTRIBUTE = {setting.attribute: setting for setting in SETTINGS}
_LIMITS = {one.name for one in SETTINGS if one.policy.refuses_typos}


def plain(key: str) -> str:
    """The key without capitals or separators."""
    return re.sub(r"[-_. ]", "", key).casefold()


_BY_SPELLING = {plain(name): one for one in SETTINGS for name in (one.name, one.flag)}


def setting_named(key: str) -> Setting | None:
    return _BY_SPELLING.get(plain(key))


def nearest_names(key: str, cutoff: float = 0.6) -> list[str]:
    """The name of the setting that is most like the key, if any is."""
    near = difflib.get_close_matches(plain(key), _BY_SPELLING, n=1, cutoff=cutoff)
    return [_BY_SPELLING[spelling].name for spelling in near]


def limits_in(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Yields each dotted key in an unread entry that seems to set a limit, with that limit."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, str) and plain(item) == "rules" for item in items):
        yield key, "models"
    for item in items:
        for name, part in item.items() if isinstance(item, dict) else ():
            yield from limits_in(f"{key}.{name}", part)
    for name in nearest_names(key.rpartition(".")[2], cutoff=0.75):
        if name in _LIMITS:
            yield key, name
