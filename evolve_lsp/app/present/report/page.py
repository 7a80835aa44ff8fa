"""The report as one HTML page, with no script and nothing to fetch."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from evolve_lsp import __version__
from evolve_lsp.app.present import results
from evolve_lsp.app.present.markdown import spans
from evolve_lsp.app.present.report import lineage, plot, side_by_side
from evolve_lsp.app.present.report.findings import Findings
from evolve_lsp.app.present.report.flame import flame_graph
from evolve_lsp.app.present.report.size_plot import size_plot
from evolve_lsp.app.present.steps import step_lines
from evolve_lsp.core import wording
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.text import printable


def as_html(findings: Findings) -> str:
    findings = masked(findings)
    record = findings.record
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("page.html.jinja").render(
        findings=findings,
        record=record,
        version=__version__,
        verdict=results.verdict_text(record),
        change=findings.change,
        label=partial(results.outcome_text, record),
        plot=plot.plot(record),
        frame=plot,
        sizes=size_plot(findings.change.curve if findings.change else ()),
        tree=lineage.tree(record),
        outcome=partial(wording.outcome, record.metric),
        steps=step_lines(record),
        flame=record.profile and flame_graph(record.profile),
        origin=wording.origin,
        spans=spans,
        hunks=partial(side_by_side.hunks, record.targets),
    )
