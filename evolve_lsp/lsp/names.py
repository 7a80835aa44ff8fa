"""What the server adds to the protocol. Plugins and scripts depend on these names."""

from enum import StrEnum

SETTINGS_SECTION = "evolve"
EVENT_NOTIFICATION = "evolve/event"
CANDIDATE_REQUEST = "evolve/candidate"
LOCATE_REQUEST = "evolve/locate"
NOTICE_NOTIFICATION = "evolve/notice"
PROFILE_NOTIFICATION = "evolve/profile"
RUNS_REQUEST = "evolve/runs"


class Command(StrEnum):
    START = "evolve.start"
    RESUME = "evolve.resume"
    STOP = "evolve.stop"
    SHOW_DIFF = "evolve.showDiff"
    APPLY = "evolve.apply"
    REJECT = "evolve.reject"
    RESTORE = "evolve.restore"
    STATUS = "evolve.status"
    REPORT = "evolve.report"
    PROFILE = "evolve.profile"
    STOP_PROFILE = "evolve.stopProfile"
    CLEAR_PROFILE = "evolve.clearProfile"
    START_COMMAND = "evolve.startCommand"


ACTION_KINDS = {
    Command.START: "refactor.rewrite.evolve",
    Command.STOP: "refactor.rewrite.evolve.stop",
    Command.SHOW_DIFF: "refactor.rewrite.evolve.preview",
    Command.APPLY: "refactor.rewrite.evolve.apply",
    Command.REJECT: "refactor.rewrite.evolve.reject",
    Command.RESTORE: "refactor.rewrite.evolve.restore",
    Command.PROFILE: "refactor.rewrite.evolve.profile",
    Command.STOP_PROFILE: "refactor.rewrite.evolve.profile.stop",
    Command.START_COMMAND: "refactor.rewrite.evolve.command",
}
