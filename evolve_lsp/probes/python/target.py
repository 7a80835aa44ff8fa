"""One loaded version of the target, with its state and the means to build its arguments."""

from __future__ import annotations

import gc
import marshal
import os
import pickle
import sys
from functools import cached_property
from types import CodeType, FunctionType

from ..isolation.handles import Handles
from ..protocol import table
from ..values.build import CallStep, CaseBuilder
from ..values.names import NameResolver
from .effects import EffectMonitor
from .state import StateSnapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol.worker import TrialJob
    from .conditions import FixedConditions
    from .databases import Databases
    from .loaded_module import Function, LoadedModule


class RowsRefused(Exception):
    """A case's rows break a constraint of the database, or lack the row of an argument."""


class LoadedTarget:
    def __init__(
        self, module: LoadedModule, names: NameResolver, live: list[object], handles: Handles
    ) -> None:
        self.module = module
        self.config = module.config
        self.entry: Function = module.entry
        self.names = names
        self.live = live
        """The arguments that only this process has."""
        self.handles = handles
        self._hooked: list[tuple[FunctionType, CodeType, CodeType, bool]] | None = None
        """Each function with its plain code, its code with hooks, and whether those note sites."""
        self._uses_hooks = False, False
        self._environment: dict[str, str | None] = {}
        """What the variables that a case has set held before."""
        self.databases = _own_databases(names, live)
        self.keep_state()

    @property
    def needs_fork_per_call(self) -> bool:
        """Whether calls use objects that only the tests' process has, other than classes."""
        has_only_classes = bool(self.live) and all(isinstance(each, type) for each in self.live)
        return self.config["mode"] == "live" and not (has_only_classes and not self.databases)

    def keep_state(self) -> None:
        """Makes the present state the one that is restored after each call."""
        self.state = StateSnapshot(self.module.scope, self.entry, self.names)

    @cached_property
    def effects(self) -> EffectMonitor:
        monitor = EffectMonitor(self.config["root"])
        if self.databases:
            monitor.compared_databases = {each.path for each in self.databases.own}
        return monitor

    @cached_property
    def conditions(self) -> FixedConditions:
        from .conditions import FixedConditions

        return FixedConditions(self.names, self.config["clock"], self.config["file"])

    @cached_property
    def native_calls(self) -> list[str]:
        from .native_calls import native_callees

        return native_callees(self.module.scope, self.config["own_callees"], self.config["root"])

    def prepare_comparing(self) -> None:
        """Makes, ahead of the forks, what each of them would make for a compared call."""
        _ = self.conditions

    def load_hooks(self) -> None:
        """Finds, for each live function of the project that has hooks, its code with them."""
        if self._hooked is not None:
            return
        with open(self.config["traced_code"], "rb") as file:
            pending = [(each, True) for each in marshal.load(file)]
        if os.path.exists(self.config["callee_code"]):
            with open(self.config["callee_code"], "rb") as file:
                originals, changed = marshal.load(file), self.config["changed_files"]
            pending += [(each, False) for each in originals if each.co_filename not in changed]
        hooked: dict[tuple[str, str, int, tuple[str, ...]], tuple[CodeType, bool]] = {}
        for code, has_sites in pending:
            if has_sites or _identity(code) not in hooked:
                hooked[_identity(code)] = code, has_sites
            pending += [(each, has_sites) for each in code.co_consts if type(each) is CodeType]
        names = {name for _, name, _, _ in hooked} - {"<lambda>"}  # A line may hold two of those.
        live = (
            f for f in gc.get_objects() if type(f) is FunctionType and f.__code__.co_name in names
        )
        found = ((each, hooked.get(_identity(each.__code__))) for each in live)
        self._hooked = [(each, each.__code__, *code) for each, code in found if code]

    def use_hooks(self, with_sites: bool, in_callees: bool = False) -> None:
        """Swaps the functions' code in place, so that every reference to them follows."""
        if (with_sites, in_callees) != self._uses_hooks:
            self._uses_hooks = with_sites, in_callees
            for function, plain, hooked, has_sites in self._hooked or ():
                is_used = with_sites if has_sites else in_callees
                function.__code__ = hooked if is_used else plain

    def unhooked(self, code: CodeType) -> CodeType | None:
        """Returns the code as the project wrote it, or None for a hooked inner function."""
        if "__trace__" not in code.co_names:
            return code
        return next((plain for _, plain, hooked, _ in self._hooked or () if hooked is code), None)

    def build(self, job: TrialJob) -> CaseBuilder:
        """Returns a builder whose `steps` hold new arguments."""
        rows = table.loads(job["case"])
        rows = _with_shared_atoms(rows) if job.get("shares_atoms") else rows
        builder = CaseBuilder(rows, self.live)
        if "shuffle" in job:
            from .set_order import shuffle_sets

            builder.set_types = shuffle_sets(self.module, job["shuffle"])
        builder.build()
        return builder

    def enter(self, steps: list[CallStep]) -> None:
        """Sets the steps' globals, database rows, environment variables and date."""
        rows = {}
        for name, value in (
            pair for step in steps if step.scope for pair in vars(step.scope).items()
        ):
            if name.startswith(table.TABLE_MARK):
                rows[name.removeprefix(table.TABLE_MARK)] = value
            elif name.startswith(table.ENVIRONMENT_MARKS):
                variable = name.split("'")[1]
                self._environment.setdefault(variable, os.environ.get(variable))
                _set_variable(variable, str(value).replace("\0", ""))
            elif name == table.DAYS_LATER:
                self.conditions.clock.days_later = value
            else:
                self.module.scope[name] = value
        try:
            if self.databases:
                self.databases.load(rows)
        except Exception as error:  # noqa: BLE001 - raised by the database or by an ORM
            raise RowsRefused(repr(error)) from None

    def restore_environment(self) -> None:
        while self._environment:
            _set_variable(*self._environment.popitem())


def _set_variable(name: str, value: str | None) -> None:
    EffectMonitor.is_paused = True  # A call may not do this itself.
    try:
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})
    finally:
        EffectMonitor.is_paused = False


def _own_databases(names: NameResolver, live: list[object]) -> Databases | None:
    if "sqlite3" not in sys.modules:
        return None
    from .databases import Databases
    from .sqlite_database import own_databases

    own = own_databases()
    return Databases(own, names, live) if own else None


def _identity(code: CodeType) -> tuple[str, str, int, tuple[str, ...]]:
    return code.co_filename, code.co_name, code.co_firstlineno, code.co_freevars


def _with_shared_atoms(rows: table.Table) -> table.Table:
    """Returns the same table, with one object for all equal atoms."""
    first: dict[bytes, object] = {}

    def shared(values: list[object]) -> list[object]:
        return [first.setdefault(pickle.dumps(each), each) for each in values]

    return [
        (kind, tag, keys and shared(keys), shared(items), extra)
        for kind, tag, keys, items, extra in rows
    ]
