"""A command's profile as JSON, and in words. Every front end shows these."""

from evolve_lsp.app.present.results import FORMAT, Json
from evolve_lsp.core import units
from evolve_lsp.core.profiles import HotFunction, Profile, percent

LEGEND = (
    "Share: the function's part of the command's time, with all that it calls. "
    "Self: without the project's other functions."
)


def profile_json(profile: Profile) -> Json:
    return {
        "format": FORMAT,
        "command": profile.command,
        "seconds": round(profile.seconds, 4),
        "targets": [_function_json(function) for function in profile.targets],
        "notes": list(profile.notes),
    }


def _function_json(function: HotFunction) -> Json:
    return {
        "target": function.label,
        "line": function.line,
        "share": function.share,
        "self_share": function.self_share,
        "calls": function.calls,
    }


def time_text(profile: Profile) -> str:
    return ", with ".join(filter(None, [units.duration(profile.seconds), profile.tools]))


def table_rows(profile: Profile, most: int = 10) -> list[tuple[str, str, str, str]]:
    """A heading, and a row for each of the best targets."""
    rows = [("Share", "Self", "Calls", "Target")]
    for one in profile.targets[:most]:
        calls = "-" if one.calls is None else f"{one.calls:,}"
        rows.append((percent(one.share), percent(one.self_share), calls, one.label))
    return rows
