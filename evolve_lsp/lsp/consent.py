"""Gets the user's agreement to commands that came from the repository or from detection."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from evolve_lsp.app.runs import consent
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.profile import ProfilePlan, plan_profile
from evolve_lsp.app.runs.request import Start
from evolve_lsp.core.errors import BadInput, EvolveError
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.lsp.client import Client
from evolve_lsp.lsp.cursor_target import plan_at
from evolve_lsp.lsp.folders import ProjectFolder
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.regions import title_of

_CACHE_SECONDS = 10


def listing(commands: Sequence[str]) -> str:
    """The commands on one line, never cut: what is left out would not be agreed to."""
    return " and ".join("`" + command.replace("\n", "\\n") + "`" for command in commands)


class Consent:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._cache: dict[object, tuple[str, ...]] = {}
        self._cached_at = 0.0

    async def agree(self, plan: Plan) -> bool:
        doing = f"Evolving {title_of(plan.target)}"
        return await self.agree_to(plan.snapshot.root, doing, None, plan.needs_consent())

    async def agree_to(
        self, root: Path, doing: str, named: Sequence[object] | None, commands: Sequence[str]
    ) -> bool:
        """Whether the commands may run. Where the client cannot ask, starting counts as consent.

        `named` are the commands in the title of the action that was chosen, if one was.
        """
        if named is not None and not self._client.can.asks_user:
            return all(command in named for command in commands)
        what = f"{doing} runs {listing(commands)} in a copy of {root}."
        if not self._client.can.asks_user:
            self._client.show(what)
            return True
        return await self._client.confirm(f"{what} Allow that for this workspace?", "Run")

    def check_named(self, named: Sequence[object] | None, commands: Sequence[str]) -> None:
        """Refuses a start that would run more than its action's title named."""
        self._cache.clear()
        if named is None or self._client.can.asks_user:
            return
        if unnamed := [command for command in commands if command not in named]:
            problem = f"This would run {listing(unnamed)}, which the action did not name."
            raise BadInput(f"{problem} Choose the action again.")

    async def to_name(
        self,
        project: ProjectFolder,
        file: Path,
        text: bytes,
        target: Target,
        start: Start,
        given: RawSettings,
    ) -> tuple[str, ...]:
        """The commands that an action's title must name, for a client that cannot ask."""
        path = file.relative_to(project.root).as_posix()
        key = (file, target.kind == "block", start is Start.RESUME and target.name, repr(given))
        snapshot, target = Snapshot(project.root, {path: Source(text)}), replace(target, path=path)
        return await self._unagreed(project, key, lambda: plan_at(snapshot, target, given, start))

    async def to_name_for_profile(
        self, project: ProjectFolder, given: RawSettings
    ) -> tuple[str, ...]:
        key, snapshot = (project.root, repr(given)), Snapshot(project.root)
        return await self._unagreed(project, key, lambda: plan_profile(snapshot, given))

    async def _unagreed(
        self, project: ProjectFolder, key: object, make_plan: Callable[[], Plan | ProfilePlan]
    ) -> tuple[str, ...]:
        """Planning is slow, so its result is kept briefly. `check_named` refuses a stale title."""
        if time.monotonic() - self._cached_at > _CACHE_SECONDS:
            self._cache, self._cached_at = {}, time.monotonic()
        if (commands := self._cache.get(key)) is None:
            try:
                plan = await asyncio.to_thread(make_plan)
            except (EvolveError, OSError):  # The start itself says what is wrong.
                return ()
            commands = self._cache[key] = plan.untrusted
        return consent.missing(project.root, commands)
