"""A job, and the questions that can be asked of it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._inputs import Source, Value, axis_of, counts_of, in_python_words, key_type_of, settings_of, source_of, text_of
from ._results import Comparison, Growth, Run, Sizing, Sweep, Tuning


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _amount(data: str | float) -> str:
    return data if isinstance(data, str) else f"{data}x"


class Job:
    """A Spark job with its data, cluster and settings. It never changes: `with_…` gives another."""

    def __init__(self, native: _native.Job, notes: Sequence[str] = ()) -> None:
        self._native = native
        #: What import inferred, and what key counts came to.
        self.notes = list(notes)

    def __repr__(self) -> str:
        return f"<shufflesim.Job {self.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.to_toml().encode(),), {"notes": self.notes}

    @property
    def name(self) -> str:
        return self._native.name

    def value(self, key: str) -> str | None:
        """The value in force of a Spark setting or of a path such as `source.orders.rows`."""
        return self._native.value(key)

    def to_toml(self) -> str:
        """The scenario file."""
        return self._native.to_toml()

    def with_settings(self, settings: Mapping[str, Value] | Any) -> Job:
        """With a dict as `--conf` takes it, where `None` is the default, or with a live SparkSession's settings."""
        if isinstance(settings, Mapping):
            changed = self._native.changed([(key, text_of(value)) for key, value in settings.items()])
        elif hasattr(settings, "sql"):
            changed, unused = self._native.with_settings("the SparkSession", settings_of(settings))
            before, after = self.value("cluster.manager"), changed.value("cluster.manager")
            moved = f"the session's master makes this a {after} job, not {before}. To avoid that, give a dict"
            _warn([*unused, *([moved] * (before != after))])
        else:
            raise TypeError(f"expected a dict or a SparkSession, not {type(settings).__name__}")
        _warn(warning for warning in changed.warnings if warning not in self._native.warnings)
        return Job(changed, self.notes)

    def with_machines(self, path: str | os.PathLike[str]) -> Job:
        """With the machine types and prices of a TOML file, as `--machines` takes it."""
        return Job(self._native.with_machines(str(path), Path(path).read_text(encoding="utf-8")), self.notes)

    def with_keys(
        self,
        counts: Any,
        *,
        name: str | None = None,
        complete: bool | None = None,
        key_type: Literal["long", "int", "string"] | None = None,
    ) -> Job:
        """With real key counts, from a pandas or Spark DataFrame, a Series or a dict.

        `name` is the column, step or source that they are of, if their header does not say. `complete`
        says whether they count every key or only the top ones, if their sum does not.
        """
        try:
            counted, notes = self._native.with_keys(counts_of(counts), name, complete, key_type or key_type_of(counts))
        except _native.Error as error:
            raise _native.Error(in_python_words(str(error))) from None
        return Job(counted, [*self.notes, *map(in_python_words, notes)])

    def run(self, *, seed: int = 0) -> Run:
        """Simulates it once. A job that runs out of memory is a result, and raises nothing."""
        return Run(self._native.run(seed))

    def sweep(self, vary: Mapping[str, str | Iterable[Value]] | None = None, *, seed: int = 0, seeds: int = 1) -> Sweep:
        """Over these keys, each with a list or a range such as `"2g..16g:x2"`; or over the scenario's `[sweep]`."""
        return Sweep(self._native.sweep([(key, axis_of(values)) for key, values in (vary or {}).items()], seed, seeds))

    def growth(self, *, seed: int = 0, seeds: int | None = None) -> Growth:
        """How much its data, and its hot key, can grow. `growth.monthly` and `growth.fixed` are settings."""
        return Growth(self._native.growth(seed, seeds))

    def compare(self, after: Job | Mapping[str, Value] | Any, *, seed: int = 0, seeds: int | None = None) -> Comparison:
        """With another job, or with this one under other settings."""
        other = after if isinstance(after, Job) else self.with_settings(after)
        return Comparison(self._native.compare(other._native, seed, seeds))

    def tune(
        self,
        *,
        goal: Literal["smallest", "cheapest", "fastest", "balanced"] = "smallest",
        keep: str | Iterable[str] = (),
        code: bool = False,
        choice: int = 1,
        seed: int = 0,
        seeds: int | None = None,
    ) -> Tuning:
        """Finds a change with which it is safe. Limits are settings such as `limits.deadline`."""
        kept = [keep] if isinstance(keep, str) else list(keep)
        answer, jobs = self._native.tune(
            {"goal": goal, "keep": kept, "code": code, "choice": choice, "seed": seed, "seeds": seeds}
        )
        tuning = Tuning(answer)
        tuning.jobs = [Job(job, self.notes) for job in jobs]
        return tuning

    def size(
        self,
        data: str | float | Mapping[str, str | float] = 1,
        *,
        deadline: str | None = None,
        keep: str | Iterable[str] = (),
        seed: int = 0,
        seeds: int | None = None,
    ) -> Sizing:
        """Finds the cheapest clusters that are safe and in time, such as `size("10x", deadline="1h")`.

        `data` is a factor, a size such as `"2t"`, or a dict with either for each table.
        """
        if isinstance(data, Mapping):
            amounts = ",".join(f"{table}={_amount(amount)}" for table, amount in data.items())
        else:
            amounts = _amount(data)
        job = self if deadline is None else self.with_settings({"limits.deadline": deadline})
        answer, jobs = job._native.size(amounts, [keep] if isinstance(keep, str) else list(keep), seed, seeds)
        sizing = Sizing(answer)
        sizing.jobs = [Job(each, self.notes) for each in jobs]
        return sizing


def load(source: Source | Sequence[Source], *, anonymize: bool = False) -> Job:
    """A scenario or an event log, by path, by URL, as bytes or as an open file; or a list of one job's logs."""
    sources: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    job, doubts, notes = _native.load([source_of(each) for each in sources], anonymize)
    _warn([*doubts, *job.warnings])
    return Job(job, notes)
