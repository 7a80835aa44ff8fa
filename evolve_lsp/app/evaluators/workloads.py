"""Finds a run's `make_inputs`: the user's, the one kept with the run, or a new one by a model."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.errors import Discard, ModelDown, OverBudget
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.generators import generator_form
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import decode
from evolve_lsp.probes.protocol.commands import GeneratorSource
from evolve_lsp.propose.advice import Adviser
from evolve_lsp.store.folder import RunFolder

_NONE_WRITTEN = "The model wrote no make_inputs. One that you put here is used on resuming.\n"


@dataclass(frozen=True)
class RunWorkloads:
    plan: Plan
    folder: RunFolder | None
    adviser: Adviser | None
    emit: Emit

    @property
    def _generator_folder(self) -> RunFolder | None:
        """The run's folder, if the run times inputs that a model may make."""
        job = self.plan.job
        return None if job.workload or job.bench or not job.metric.is_ratio else self.folder

    def generator(self) -> GeneratorSource | None:
        if workload := self.plan.job.workload:
            return GeneratorSource(source=decode(Source.read(Path(workload)).text), is_users=True)
        source = self._generator_folder.generator() if self._generator_folder else None
        return GeneratorSource(source=source, is_users=False) if source else None

    @property
    def can_ask(self) -> bool:
        folder = self._generator_folder
        return bool(self.adviser and folder and not folder.workload.exists())

    async def ask(self) -> None:
        adviser, folder = self.adviser, self.folder
        assert adviser is not None
        assert folder is not None
        form, max_time = generator_form(self.plan.target.language), self.plan.settings.max_time
        self.emit(Working("Asking for a generator of inputs"))
        try:
            async with asyncio.timeout(max_time and max_time / 3):
                source = await adviser.workload()
        except TimeoutError:
            self.emit(Warned("The model gave no generator of inputs in a third of `max-time`."))
            return
        except (ModelDown, OverBudget):
            return  # The search reports that, and a resumed run asks again.
        except Discard as discard:
            self.emit(Warned(f"The model gave no generator of inputs. {discard.note}"))
            source = f"{form.comment} {_NONE_WRITTEN}"
        folder.write(folder.workload_in(form.suffix), source.encode(errors="replace"))

    def save_description(self, page: str) -> None:
        if self.folder:
            self.folder.write(self.folder.workload_page, masked(page).encode(errors="replace"))
