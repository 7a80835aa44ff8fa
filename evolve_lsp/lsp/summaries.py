"""A run or a profile in the few words that fit an editor's lenses, messages and hovers."""

import re

from evolve_lsp.app.apply.presence import ObservedRun
from evolve_lsp.app.present import profiles, results, steps
from evolve_lsp.core import units, wording
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.profiles import HotFunction, Profile, percent
from evolve_lsp.core.records import Best, Decision, RunRecord, State
from evolve_lsp.core.text import one_line
from evolve_lsp.syntax.regions import title_of

_LISTED_ITERATIONS = 10
_CAUTION_CHARACTERS = 500
_NAMED_FUNCTIONS = 3
_COMMAND_CHARACTERS = 40
_SCRIPT = re.compile(r"[\w.-]+\.(?:py|[cm]?[jt]sx?)(?![\w./=-])")


def command_name(command: str) -> str:
    """What a person calls a command: its script, if it names one."""
    shown = masked(command)
    return one_line(script[0] if (script := _SCRIPT.search(shown)) else shown, _COMMAND_CHARACTERS)


def title(record: RunRecord) -> str:
    return command_name(record.title) if record.job.is_whole_command else title_of(record.target)


def profile_ending(profile: Profile) -> str:
    best = profile.targets[:_NAMED_FUNCTIONS]
    shares = ", ".join(f"{percent(one.share)} in {one.name}" for one in best)
    first = f"{command_name(profile.command)} takes {units.duration(profile.seconds)}: {shares}."
    return " ".join([first, *profile.notes])


def share_text(function: HotFunction) -> str:
    share, own = percent(function.share), percent(function.self_share)
    return f"{share} of the time" + (f" ({own} without its callees)" if own != share else "")


def profile_table(profile: Profile) -> str:
    rows = ["{:>5} {:>5} {:>11}  {}".format(*row) for row in profiles.table_rows(profile)]
    return "\n".join([f"Profile of {profile.command}: {profiles.time_text(profile)}", *rows])


def best_gain(record: RunRecord) -> str | None:
    return wording.qualified_gain(record.metric, record.best.measurement) if record.best else None


def counts(record: RunRecord) -> str:
    """Words progress, as in "3/10, best 3.0x faster, $0.02". Only a confirmed gain is the best."""
    parts = [f"{len(record.iterations)}/{record.planned_iterations}"]
    scores = [one.score for one in record.iterations if one.score]
    if record.best:
        parts.append(f"best {best_gain(record)}")
    elif record.unconfirmed:
        gain = wording.qualified_gain(record.metric, record.unconfirmed.measurement)
        parts.append(f"{gain} (unconfirmed)")
    elif scores:
        leading = max(scores, key=lambda score: score.value)
        parts.append(f"{wording.gain(record.metric, leading)} (unconfirmed)")
    return ", ".join([*parts, results.cost_text(record.cost)])


def label(record: RunRecord) -> str:
    if record.state is State.RUNNING:
        return f"Evolving {counts(record)}"
    if record.decision is Decision.APPLIED:
        return "Evolved and applied"
    if record.decision is Decision.REJECTED:
        return "Rejected"
    gain = best_gain(record) or results.verdict_text(record)
    if isinstance(record, ObservedRun) and record.is_removed:
        # Most editors undo in one buffer at a time.
        may_be_partial = record.best and record.best.paths[1:] and not record.is_undone
        return f"Evolved: {gain}, but not in {'all its files' if may_be_partial else 'this text'}"
    if record.state is State.FINISHED:
        return f"Evolved: {gain}, {results.cost_text(record.cost)}"
    return f"Evolving {record.state} at {counts(record)}"


def kept_steps(record: RunRecord) -> list[str]:
    """What each step adds to a whole command's gain, short enough for a diff's margin."""
    shares = steps.shares_of_gain(record)
    return [
        f"Step {step.number}, {step.target.name}: {percent(shares[step.number])} of the time saved"
        for step in record.steps
        if step.number in shares
    ]


def heading(record: RunRecord) -> str:
    models = ", ".join(record.models)
    subject = title(record) if record.job.is_whole_command else record.target.label
    return "\n".join([f"Evolving {subject}", *_job(record), f"Models: {models}"])


def ending(record: RunRecord, *, with_cause: bool = True) -> str:
    """How a run ended. A failure leads with its cause, and its output follows the first line."""
    name = title(record)
    if record.state is not State.FAILED:
        return f"{name}: {_result(record)}"
    if not with_cause:
        return f"{name}: {_result(record)} The run ended early."
    cause, line_end, output = (record.error or "").partition("\n")
    so_far = f" The result so far: {_result(record)}" if record.offers else ""
    return f"Evolving {name} failed. {cause}{so_far}{line_end}{output}"


def _result(record: RunRecord) -> str:
    how = "" if record.state in (State.FINISHED, State.FAILED) else f" ({record.state})"
    sentences = [f"{results.verdict_text(record)}{how}, cost {results.cost_text(record.cost)}."]
    for leader in record.offers:
        if record.best and leader is record.unconfirmed:
            sentences.append(f"Ahead of it, {results.unconfirmed_text(record, leader)}.")
        cautions = wording.caution_lines(leader.measurement.behaviour)
        sentences.append(one_line(" ".join(cautions), _CAUTION_CHARACTERS))
    return " ".join(filter(None, sentences))


def evidence(record: RunRecord) -> str:
    """Returns the evidence as plain text, much of which is a model's or the repository's."""
    rows = [f"Run: {record.id}, {results.state_text(record)}", *_job(record)]
    if record.baseline:
        rows.append(f"Baseline: {record.baseline.summary}")
    if record.best:
        rows.append(f"Best: iteration {record.best.iteration}, {results.verdict_text(record)}")
        rows += _findings(record, record.best)
    elif record.iterations and not record.unconfirmed:
        rows.append(f"Best: {results.verdict_text(record)}")
    if leader := record.unconfirmed:
        rows += [f"Leader: {results.unconfirmed_text(record, leader)}", *_findings(record, leader)]
    rows += [f"Step: {line}" for line in steps.step_lines(record)]
    rows.append(f"Cost: {results.cost_text(record.cost)}")
    rows += [f"Warning: {warning}" for warning in record.warnings]
    rows += [f"Error: {record.error}"] if record.error else []
    attempts = [
        one_line(f"{one.number}. {wording.outcome(record.metric, one)}. {one.summary}", 100)
        for one in record.iterations[-_LISTED_ITERATIONS:]
    ]
    return "\n".join([*rows, "", *attempts]).rstrip()


def _findings(record: RunRecord, leader: Best) -> list[str]:
    measured = leader.measurement
    return [
        *wording.caution_lines(measured.behaviour),
        *(f"Strategy: {step}" for step in results.strategy(record, leader)),
        *(f"Checked: {check}" for check in measured.evidence),
        *(f"Note: {note}" for note in measured.notes),
    ]


def _job(record: RunRecord) -> list[str]:
    job = record.job
    values = {"Goal": job.goal, "Tests": job.test, "Eval": job.eval, "Bench": job.bench}
    values["Suite"] = job.suite
    return [f"{name}: {value}" for name, value in values.items() if value]
