"""`evolve.reject`, and `evolve.restore`, which takes it back."""

from evolve_lsp.app.present import results
from evolve_lsp.app.present.results import Json
from evolve_lsp.app.runs import history
from evolve_lsp.core.records import Decision, RunRecord, State
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.arguments import RejectArgument, RunArgument
from evolve_lsp.lsp.session import Session


async def reject(session: Session, argument: RejectArgument) -> Json:
    """Rejects a run, unless the iteration that is given does not stand for it."""
    record, number = await session.folders.find(argument.run), argument.iteration
    if number is not None and not record.stands_for_run(number):
        history.iteration_of(record, number)
        session.client.show(f"Iteration {number} is not the best, so the run is left as it is.")
    elif await _may_stop(session, record):
        await history.reject(record, session.folders.buffers_of(record))
        if not argument.quiet:
            session.client.show(f'Rejected {record.id}. "Restore rejected run" takes that back.')
        session.client.refresh()
    return await _as_it_stands(session, record)


async def restore(session: Session, argument: RunArgument) -> Json:
    record = await session.folders.find(argument.run)
    if record.decision is Decision.REJECTED:
        await history.restore(record)
        session.touched.add(record.id)
        session.client.show(f"Restored {record.id}.")
        session.client.refresh()
    else:
        session.client.show(f"Run {record.id} is not rejected.")
    return await _as_it_stands(session, record)


async def _may_stop(session: Session, record: RunRecord) -> bool:
    """Asks whether to stop a run. If the editor cannot ask, the action's title has said so."""
    if record.state is not State.RUNNING or not session.client.can.asks_user:
        return True
    question = (
        f"{summaries.title(record)} is still being evolved ({results.state_text(record)}). "
        "Stop the run and reject it? You can restore it later."
    )
    return await session.client.confirm(question, "Stop and reject")


async def _as_it_stands(session: Session, record: RunRecord) -> Json:
    return results.run_json(await session.folders.observe(record.id))
