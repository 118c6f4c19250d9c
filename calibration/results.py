"""What every result can do, and the results of one experiment at several n."""

from __future__ import annotations

import dataclasses
import functools
import html
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, Protocol, TypeVar, overload

import numpy as np

from calibration.formats import Row, as_mapping, flat, plain, readable, text_table, to_error
from surrogate.checks import require, whole_number
from surrogate.seeds import seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


class Result:
    """Base of the frozen result dataclasses. Fields with repr=False are not shown or exported.

    A field x is shown rounded to its error: the field x_error, or x_interval, or the one that
    `field(metadata={"error": ...})` names.
    """

    row_fields: ClassVar[tuple[str, ...]] = ()  # arrays with an entry for each row, such as each n

    def __init_subclass__(cls) -> None:
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]  # or dataclass writes its own

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON types; what is NaN or infinite becomes None."""
        return plain(self)

    def to_frame(self) -> DataFrame:
        """The rows as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame([flat(row) for row in self.rows()])

    def rows(self) -> list[Row]:
        """The result as a table: one row, or one for each entry of its `row_fields`."""
        if not self.row_fields:
            return [self.record()]
        columns = np.broadcast_arrays(*(np.ravel(getattr(self, name)) for name in self.row_fields))
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [dict(zip(self.row_fields, row, strict=True)) for row in rows]

    def record(self) -> Row:
        """The fields, with q, n and β in place of the parameters."""
        fields = as_mapping(self)
        parameters = fields.pop("parameters", {})
        return {key: parameters[key] for key in ("q", "n", "beta") if key in parameters} | fields

    def rounded(self, row: Row) -> Row:
        """`row`, with each estimate and its error as text of the digits that the error allows."""
        named = {f.name: f.metadata.get("error") for f in dataclasses.fields(self)}  # type: ignore[arg-type]
        shown = dict(row)
        for name in row.keys() & {"standard_error", "interval"}:  # whatever they belong to
            _, shown[name] = to_error(0.0, row[name])
        for name, value in row.items():
            for other in (named.get(name), f"{name}_interval", f"{name}_error"):
                if other in row:
                    shown[name], shown[other] = to_error(value, row[other])
        return shown

    @classmethod
    def plot_several(cls, results: Sequence[Any], ax: Axes | None = None) -> Axes:
        """The results at several n in one figure. By default each is drawn on the same axes."""
        for result in results:
            ax = result.plot(ax)
        assert ax is not None
        return ax

    def __repr__(self) -> str:
        shown = self._shown()
        width = max(map(len, shown))
        return "\n".join([type(self).__name__, *(f"  {k:{width}}  {v}" for k, v in shown.items())])

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'.format
        rows = (f"<tr>{cell(k)}{cell(html.escape(v))}</tr>" for k, v in self._shown().items())
        return f"<table><caption>{type(self).__name__}</caption>{''.join(rows)}</table>"

    def _shown(self) -> dict[str, str]:
        return {name: readable(value) for name, value in self.rounded(as_mapping(self)).items()}


Arguments = ParamSpec("Arguments")
Found = TypeVar("Found", bound=Result, covariant=True)


class Results(tuple[Found, ...]):
    """One experiment at several n: a tuple of its results, with each field as an array."""

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        values = [each.parameters["n"] if name == "n" else getattr(each, name) for each in self]  # type: ignore[attr-defined]
        if all(np.isscalar(value) for value in values):
            return np.array(values)
        return np.fromiter(values, object)  # as they are, since their shapes may differ with n

    def plot(self, ax: Axes | None = None) -> Axes:
        return self[0].plot_several(self, ax)

    def to_dict(self) -> dict[str, list[Any]]:
        """For each field, a list of its values as JSON types."""
        records = [result.to_dict() for result in self]
        return {name: [record[name] for record in records] for name in records[0]}

    def to_frame(self) -> DataFrame:
        """The rows of all the results as a pandas DataFrame."""
        import pandas

        return pandas.concat([result.to_frame() for result in self], ignore_index=True)

    def __repr__(self) -> str:
        rows = [{"n": n} | each._shown() for n, each in zip(self.n, self, strict=True)]
        return text_table([{k: v for k, v in row.items() if k != "parameters"} for row in rows])


class Experiment(Protocol[Arguments, Found]):
    """A function that gives a result for one n, and `Results` for several."""

    @overload
    def __call__(self, *args: Arguments.args, **options: Arguments.kwargs) -> Found: ...
    @overload
    def __call__(self, *args: Any, n: Iterable[float], **options: Any) -> Results[Found]: ...


def several_sizes(experiment: Callable[Arguments, Found]) -> Experiment[Arguments, Found]:
    """Let an experiment's keyword `n` be a list too. All the sizes share one seed."""
    random = "rng" in inspect.signature(experiment).parameters

    @functools.wraps(experiment)
    def at_each_size(*args: Any, **options: Any) -> Any:
        given = options.get("n")
        if isinstance(given, str) or not np.iterable(given):
            return experiment(*args, **options)
        sizes = [whole_number("n", size, 1) for size in given]
        require(len(sizes) > 0, "n is empty")
        if random:
            options["rng"] = seed_of(options.get("rng"))
        # The smallest and the largest go first, so that a limit on n is met early.
        smallest, *others = sorted(set(sizes))
        found = {n: at_each_size(*args, **options | {"n": n}) for n in (smallest, *others[::-1])}
        return Results(found[n] for n in sizes)

    return at_each_size
