"""Liquid, confined: no files, no clock, and a fixed budget of work for each notice.

Liquid's own limits bound loops and output. They do not bound what a chain of filters builds or
how long a loop's body takes, so both draw on one budget here.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sized
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError
from babel.dates import format_date, format_time
from babel.numbers import format_decimal
from liquid import BoundTemplate, Environment, FalsyStrictUndefined, RenderContext, Token
from liquid.ast import Node
from liquid.builtin.expressions.filtered import FilteredExpression
from liquid.builtin.expressions.primitive import IntegerLiteral, RangeLiteral
from liquid.exceptions import LiquidError, ResourceLimitError, UndefinedError
from liquid.expression import Expression
from liquid.filter import with_context
from liquid.output import LimitedStringIO

from ntf.channels import registry
from ntf.forms.money import format_money
from ntf.phrases import Phrase
from ntf.values import suggest

MAX_ITERATIONS = 1000
MAX_TAGS = 300
MAX_OUTPUT = 128 * 1024  # Well over the largest data, which is shortened rather than refused.
_BUDGET = 1_000_000  # In characters that filters read or build.
_LOOP_WEIGHT = 4  # A turn of a loop is charged this many times its template's length.

_UNWANTED_TAGS = ("include", "render", "tablerow")
_FILTERS = """
    abs append at_least at_most capitalize ceil compact default divided_by downcase first floor
    join last lstrip map minus modulo plus prepend remove remove_first replace replace_first
    reverse round rstrip size slice sort split strip strip_newlines sum times truncate
    truncatewords upcase url_encode where
"""
_STYLES = ("short", "medium", "long", "full")
_CHANNELS = {"IN_APP": "in-app", "EMAIL": "e-mail", "PUSH": "push"}
_CHANNELS_IN = {"hi": _CHANNELS | {"IN_APP": "ऐप", "EMAIL": "ई-मेल", "PUSH": "पुश"}}


class TemplateError(Exception):
    """Its message is for the template's author. It may quote data, so it is never stored."""


class MissingValue(TemplateError):
    """The template prints something that this data lacks, though other data may have it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is undefined")
        self.name = name


def _explained(error: LiquidError) -> TemplateError:
    """Programs go on reading Liquid's English."""
    if isinstance(error, UndefinedError):
        return MissingValue(str(error.message).removesuffix(" is undefined").strip("'")[:100])
    if isinstance(error, ResourceLimitError):
        problem = Phrase("loops or grows past the limit on work")
    elif error.token and error.token.source and error.token.start_index >= 0:
        near = error.token.source[max(error.token.start_index - 10, 0) :][:30]
        problem = Phrase("has a mistake near %(text)r", text=near)
    else:
        problem = Phrase("has a tag that is not finished, or not known")
    return TemplateError(problem.in_api(str(error.message)[:300]))


class Reader(NamedTuple):
    """Whom dates and numbers are written for."""

    locale: str
    zone: str
    currency: str | None = None


def _size(value: object) -> int:
    if type(value) is int:
        return value.bit_length()
    return len(value) if type(value) in (str, list, range) and isinstance(value, Sized) else 1


class Renderer:
    """Renders the templates of one notice: each once, and all from one budget."""

    def __init__(self, values: Mapping[str, object], reader: Reader) -> None:
        self.values = values
        self.reader = reader
        self._spent = 0
        self._done: dict[str, str] = {}

    def render(self, source: str) -> str:
        if source not in self._done:
            self._done[source] = self._run(source) if "{" in source else source
        return self._done[source]

    def spend(self, amount: int) -> None:
        self._spent += amount
        if self._spent > _BUDGET:
            raise TemplateError("loops or grows past the limit on work")

    def _run(self, source: str) -> str:
        context = _Context(source, self)
        output = LimitedStringIO(MAX_OUTPUT)
        try:
            context.template.render_with_context(context, output)
        except LiquidError as error:
            raise _explained(error) from None
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise TemplateError("a filter or comparison cannot take its value") from None
        return output.getvalue()


class _Context(RenderContext):
    __slots__ = ("reader", "source_length", "spend")

    def __init__(self, source: str, renderer: Renderer) -> None:
        super().__init__(parse(source), globals=renderer.values)
        self.reader = renderer.reader
        self.spend = renderer.spend
        self.source_length = len(source)

    def raise_for_loop_limit(self, length: int = 1) -> None:
        super().raise_for_loop_limit(length)
        self.spend(length * self.source_length * _LOOP_WEIGHT)

    def filter(self, name: str, token: Token | None) -> Callable[..., object]:
        apply = super().filter(name, token)

        def metered(left: object, *args: object, **options: object) -> object:
            # These two can multiply their input, so they pay before they run.
            if name == "replace" and len(args) > 1:
                self.spend(str(left).count(str(args[0])) * len(str(args[1])))
            elif name == "join" and args:
                self.spend(_size(left) * len(str(args[0])))
            result = apply(left, *args, **options)
            self.spend(_size(left) + _size(result))
            return result

        return metered


@lru_cache(maxsize=256)
def _babel(locale: str) -> Locale:
    try:
        return Locale.parse(locale, sep="-")
    except (UnknownLocaleError, ValueError):
        return _babel(locale.rpartition("-")[0] or "en")


def _moment(value: object, reader: Reader) -> date | None:
    try:
        if len(str(value)) == 10:
            return date.fromisoformat(str(value))
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(ZoneInfo(reader.zone)) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


@with_context
def _date(value: object, style: str = "medium", *, context: _Context) -> object:
    moment = _moment(value, context.reader)
    if moment is None:
        return value
    if style in _STYLES:
        return format_date(moment, style, _babel(context.reader.locale))
    # strftime would pad to any width that it is given.
    if "%" not in style or re.search(r"%[-_^#+]*\d", style):
        raise TemplateError(
            Phrase(
                "date takes %(styles)s or a pattern such as %(pattern)s",
                styles=_STYLES,
                pattern="%d %b",
            )
        )
    return moment.strftime(style)


@with_context
def _datetime(value: object, *, context: _Context) -> object:
    moment = _moment(value, context.reader)
    day = _date(value, context=context)
    if not isinstance(moment, datetime):
        return day
    return f"{day}, {format_time(moment.time(), 'short', locale=_babel(context.reader.locale))}"


@with_context
def _number(value: object, *, context: _Context) -> object:
    if isinstance(value, int | float) and abs(value) < 1e21:
        return format_decimal(value, locale=_babel(context.reader.locale))
    return value


@with_context
def _money(value: object, *, context: _Context) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return format_money(value, context.reader.currency, _babel(context.reader.locale))
    return value


@with_context
def _channel(value: object, *, context: _Context) -> object:
    language = _babel(context.reader.locale).language
    labels = {str(name): traits.label for name, traits in registry.channels().items()}
    return (labels | _CHANNELS_IN.get(language, _CHANNELS)).get(str(value), value)


class _Sandbox(Environment):
    loop_iteration_limit = MAX_ITERATIONS
    local_namespace_limit = MAX_OUTPUT
    output_stream_limit = MAX_OUTPUT

    def __init__(self) -> None:
        # A missing value may be tested with `if`, but never printed.
        super().__init__(undefined=FalsyStrictUndefined)
        for tag in _UNWANTED_TAGS:
            del self.tags[tag]
        self.filters = {name: self.filters[name] for name in _FILTERS.split()}
        self.filters |= {"date": _date, "datetime": _datetime, "number": _number, "money": _money}
        self.filters["channel"] = _channel


_SANDBOX = _Sandbox()


def _expressions(item: Node | Expression, context: RenderContext) -> Iterator[Expression]:
    if isinstance(item, Expression):
        yield item
        inner: list[Node | Expression] = list(item.children())
    else:
        inner = [*item.expressions(), *item.children(context)]
    for child in inner:
        yield from _expressions(child, context)


def _check(expression: Expression) -> None:
    if isinstance(expression, RangeLiteral):
        for end in (expression.start, expression.stop):
            if not isinstance(end, IntegerLiteral) or abs(end.value) > MAX_ITERATIONS:
                raise TemplateError(
                    Phrase(
                        "a range is over the loop limit: its ends are numbers up to %(most)s",
                        most=MAX_ITERATIONS,
                    )
                )
    elif isinstance(expression, FilteredExpression):
        for name in (used.name for used in expression.filters or ()):
            if name not in _SANDBOX.filters:
                raise TemplateError(
                    Phrase(
                        "unknown filter %(name)r%(hint)s",
                        name=name,
                        hint=suggest(name, _SANDBOX.filters),
                    )
                )


def _check_delimiters(source: str) -> None:
    """Liquid's lexer can take from seconds to a minute over 16 KB of any of these."""
    for opening, closing in (("{{", "}}"), ("{%", "%}")):
        if source.rfind(opening) > source.rfind(closing):
            raise TemplateError(
                Phrase(
                    "a %(opening)s has no %(closing)s after it", opening=opening, closing=closing
                )
            )
    if source.count("{{") + source.count("{%") > MAX_TAGS:
        raise TemplateError(Phrase("is over the limit of %(most)s tags", most=MAX_TAGS))
    if source.count("(") > MAX_TAGS:
        raise TemplateError(Phrase("is over the limit of %(most)s opening brackets", most=MAX_TAGS))
    if re.search(r"\s{101}", source):
        raise TemplateError("is over the limit of 100 blanks in a row")


@lru_cache(maxsize=2048)
def parse(source: str) -> BoundTemplate:
    _check_delimiters(source)
    try:
        template = _SANDBOX.from_string(source)
        context = RenderContext(template)
        for node in template.nodes:
            for expression in _expressions(node, context):
                _check(expression)
    except LiquidError as error:
        raise _explained(error) from None
    except RecursionError:
        raise TemplateError("is nested too deeply") from None
    return template


def variables(source: str) -> list[list[Any]]:
    """The path of each value that the template reads and does not assign itself."""
    return parse(source).global_variable_segments()
