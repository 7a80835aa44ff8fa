"""What a model is shown of the repository."""

import asyncio
from dataclasses import replace
from pathlib import Path

from evolve_lsp.app.task_formats import read_task
from evolve_lsp.core.privacy import gate
from evolve_lsp.core.privacy.detection import distinctive_secrets_in
from evolve_lsp.core.privacy.files import FilePrivacy, sort_files
from evolve_lsp.core.privacy.placeholders import Placeholders
from evolve_lsp.core.privacy.scanning import secrets_of
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, with_line_ends
from evolve_lsp.core.wording import fenced
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.model import Settings
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.context import Context, gather
from evolve_lsp.syntax.declarations import without_private_values


async def survey_privacy(snapshot: Snapshot, target: str, settings: Settings) -> FilePrivacy:
    """Sorts the workspace's files, and tells the gate of the secrets in them."""
    patterns, ours = (settings.include, settings.exclude), Path(settings.output_dir)
    files = await sort_files(snapshot, target, *patterns, ours, settings.withheld)
    gate.learn(await asyncio.to_thread(secrets_of, files))
    return files


async def context_of(snapshot: Snapshot, target: Target, given: RawSettings) -> Context:
    """What a run with these settings would show a model."""
    root = snapshot.root
    settings = resolve(root, given.layers(root), [(root / target.path).parent]).settings
    privacy = await survey_privacy(snapshot, target.path, settings)
    return await asyncio.to_thread(shown_context, privacy, target)


def shown_context(files: FilePrivacy, target: Target, profile: Profile | None = None) -> Context:
    found = gather(files.snapshot, target, profile=profile and _public_part(profile, files))
    context = without_private_values(found, files.is_private)
    # In a large workspace, the survey may not have come to these.
    for path in {target.path, *files.snapshot.held}:
        gate.learn(distinctive_secrets_in(decode(files.snapshot.read(path).text)))
    gate.learn(distinctive_secrets_in(context.markdown()))
    return context


def _public_part(profile: Profile, files: FilePrivacy) -> Profile:
    """A stored profile may name files that have become private since."""
    return replace(
        profile,
        targets=tuple(one for one in profile.targets if not files.is_private(one.path)),
        others=tuple(one for one in profile.others if not files.is_private(one.path)),
        scripts=tuple(path for path in profile.scripts if not files.is_private(path)),
    )


def context_page(snapshot: Snapshot, target: Target, context: Context) -> str:
    file = snapshot.read(target.path).text
    code = decode(with_line_ends(target.text_in(file)))
    heading = f"# `{target.name}` in {target.path}, lines {target.lines[0]}-{target.lines[1]}"
    if snapshot.task and (goal := read_task(snapshot.task).definition.settings.get("goal")):
        heading = f"# The task\n\n{goal.strip()}\n\n{heading}"
    page = f"{heading}\n\n{fenced(code, target.fence)}\n\n{context.markdown()}".rstrip() + "\n"
    return Placeholders(file).hidden(page)
