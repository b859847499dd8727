"""What a column's name suggests. A hint only confirms what the column's values show."""

import re
from enum import IntEnum

_ENTITY = (
    "(acct?|account|application|booking|card|case|claim|client|contract|cust|customer|device|doc|"
    "document|employee|entry|flight|invoice|item|job|line|loan|member|mobile|order|part|patient|"
    "phone|po|policy|product|receipt|record|ref|reference|request|row|sequence|serial|session|"
    "shipment|store|student|ticket|tracking|transaction|txn|user)"
)
_NUMBER_SUFFIX = "( ?(idx|index|no|nr|num|number))?"
_TIME_UNIT = "(h|hours?|hrs?|millis|min|minutes|ms|ns|s|secs?|seconds|us)"
_EVENT = (
    "(abs|begin|clock|created?|creation|end|epoch|event|gps|local|log|login|modified|rel|sample|"
    "sim|start|sys|system|unix|updated?|utc|wall)"
)
# The time of one of these is how long it took.
_ACTIVITY = (
    r"\b(cycle|delay|delivery|duration|lap|latency|lead|load|per|processing|reaction|response|"
    r"service|spent|travel|wait|waiting|worked)\b"
)
_PERIOD = "(day|month|period|quarter|week|year)"
# A quantity "to date" is an accumulated measurement.
_DATE = (
    r"(?<!\bto )\b(date|datetime|timestamp|stamp|ts)\b|\b(created|modified|updated)$|ed (at|on)$"
)
_TIMESTAMP = rf"{_DATE}|^({_EVENT} ?)?(time|epoch)( {_TIME_UNIT}| utc)?$"
_TIME_WORD = r"(?<!\bto )\b(date|dt|epoch|time)\b|\bat$|\b(created|updated)\b"


class Hint(IntEnum):
    NONE = 0
    WEAK = 1  # Measurements have such names too: reynolds_number, delivery_time.
    STRONG = 2


def is_pandas_index(name: str) -> bool:
    return bool(re.fullmatch(r"__index_level_\d+__|Unnamed: 0(\.\d+)*", name))


def has_id_name(name: str) -> bool:
    return _matches(name, rf"^(?!has |is ).*\b({_ENTITY}|u|uu|gu)?id$")


def has_integer_id_name(name: str) -> bool:
    is_index = name.lower() in ("#", "index", "idx", "level_0", "row")
    return is_index or has_id_name(name) or _matches(name, r"^(u|uu|gu)?id\b")


def get_key_hint(name: str) -> Hint:
    """Whether the name is like order_no, which could also name a count."""
    strong = rf"\b(idx|key|no|nr|seq|serial|sku)$|\b{_ENTITY} ?(no|nr|num|number)$"
    return _get_hint(name, strong, rf"\b(num|number|{_ENTITY})$|id$")


def has_entity_name(name: str) -> bool:
    return _matches(name, f"^{_ENTITY}$")


def get_timestamp_hint(name: str, ticks_per_second: float) -> Hint:
    """A name that states another unit, as time_ns does for seconds, confirms nothing."""
    units = {"ms": 1e3, "us": 1e6, "ns": 1e9}
    if any(_matches(name, f" {unit}$") for unit in units if units[unit] != ticks_per_second):
        return Hint.NONE
    return _get_hint(name, _TIMESTAMP, _TIME_WORD)


def get_date_hint(name: str) -> Hint:
    strong = rf"{_DATE}|^(yy)?yymm(dd)?$|^(year ?)?({_PERIOD}|dt)$"
    return _get_hint(name, strong, rf"{_TIME_WORD}|\b{_PERIOD}\b")


def get_clock_hint(name: str) -> Hint:
    """Whether the name is that of a reading that rises as time passes."""
    strong = (
        rf"{_TIMESTAMP}|\b(cum|cumulative|elapsed|odo|odometer|uptime)\b|(?<!\bper )\bmeter\b|"
        rf"^(t|clock)( {_TIME_UNIT})?$|^(engine|operating|running) hours$|"
        rf"^(time ?|global )?(cycle|frame|iteration|step|tick){_NUMBER_SUFFIX}$"
    )
    weak = rf"{_TIME_WORD}|\b({_PERIOD}|hours?|minutes|sec|seconds|step|t)\b"
    if _matches(name, r"\b(delta|diff|pct|percent)\b"):
        return Hint.NONE
    hint = _get_hint(name, strong, weak)
    return Hint.NONE if hint is Hint.WEAK and _matches(name, _ACTIVITY) else hint


def has_ambiguous_clock_name(name: str) -> bool:
    """Whether a clock's name, such as time_ms or elapsed, is as usual for a duration."""
    return _matches(name, rf"^(t|time)( {_TIME_UNIT})?$|\belapsed\b")


def has_period_name(name: str) -> bool:
    """Whether the whole name is that of a period or a batch, which consecutive rows share."""
    return _matches(name, f"^({_PERIOD}|batch|run|session){_NUMBER_SUFFIX}$")


def has_batch_word(name: str) -> bool:
    words = f"{_PERIOD}(no|nr|num)?|batch|file|lot|release|run|session|version"
    return _matches(name, rf"\b({words})\b")


def has_duration_word(name: str) -> bool:
    return _matches(name, r"\b(duration|elapsed|hours|lap|length|pace|spent|wait)\b")


def _get_hint(name: str, strong_pattern: str, weak_pattern: str) -> Hint:
    if _matches(name, strong_pattern):
        return Hint.STRONG
    return Hint.WEAK if _matches(name, weak_pattern) else Hint.NONE


def _matches(name: str, pattern: str) -> bool:
    """Search the name's lowercase words, joined by spaces: orderNo becomes "order no"."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(re.search(pattern, " ".join(words)))
