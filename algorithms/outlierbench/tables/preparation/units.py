"""The currency or unit with which a column's numbers are written, as in USD 12.50 or 80ms."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outlierbench.arrays import Floats

GROUP_SEPARATORS = "' \u2019\u00a0\u202f"
_CURRENCY_SIGN = "[$€£¥₹₩₽₺₪₫฿₦₱]"
_CURRENCY_CODE = (
    r"AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|"
    r"MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR|Fr\.?|kr\.?|"
    r"Rs\.?|Rp|RM"
)
_CURRENCY = f"[A-Z]{{0,2}}{_CURRENCY_SIGN}|{_CURRENCY_CODE}"
_SPACE = "[ \u00a0\u202f]?"
_NUMBER = rf"[-+]?\.?\d(?:[\d.,{GROUP_SEPARATORS}]*\d)?(?:[eE][-+]?\d+)?"
_UNIT = rf"{_CURRENCY_SIGN}|[\pL°%‰℃℉/][\pL°%/²³·^]{{0,11}}[23]?(?: \pL{{1,6}})?"
_NUMBER_WITH_SYMBOL = (
    rf"^(?P<sign>[-+]?)(?P<prefix>(?:{_CURRENCY}|[A-Z]{{3}})?){_SPACE}(?P<number>{_NUMBER})"
    rf"(?P<space>{_SPACE})(?P<suffix>(?:{_UNIT})?)$"
)
_NON_UNITS = (  # as in 3rd, 9am, 2XL and 10 March
    r"(?i)st|nd|rd|th|[ap]m|x+l|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(r?uary|ch|il|e|y|ust|t?ember|ober)?"
)

# Units that programs and people choose by the size of each value, with their sizes.
_UNIT_FAMILIES: list[dict[str, float]] = [
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3},
    {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3}
    | dict.fromkeys(("s", "sec", "second"), 1.0)
    | dict.fromkeys(("m", "min", "minute"), 60.0)
    | dict.fromkeys(("h", "hr", "hour"), 3600.0)
    | dict.fromkeys(("d", "day"), 86_400.0)
    | {"week": 604_800, "month": 2_629_800, "year": 31_557_600},
    {"in": 1, "inch": 1, "ft": 12, "foot": 12, "feet": 12},
    {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"ml": 1e-3, "mL": 1e-3, "l": 1, "L": 1},
    *(
        {prefix + base: 1e3 ** (n - 1) for n, prefix in enumerate(("m", "", "k", "M", "G"))}
        for base in ("W", "Wh", "Hz", "bp")  # bps loses its s as a plural
    ),
    {"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
    | {f"{each}i{end}": 1024 ** (n + 1) for n, each in enumerate("KMGT") for end in ("", "B")},
    {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
    | {"thousand": 1e3, "million": 1e6, "billion": 1e9},
]


def compute_factor(unit: str, symbol: str) -> float:
    """Return the size of `unit` in the unit `symbol`, or NaN if it does not convert to that."""
    if (currency := re.match(_CURRENCY, symbol)) and unit.startswith(currency[0]):
        unit, symbol = unit[currency.end() :], symbol[currency.end() :]
        unit, symbol = ("M" if each == "m" else each for each in (unit, symbol))
    unit, symbol = (
        re.sub(r"(?<=ch|sh|.x)es$|(?<=\w\w)s$", "", each) for each in (unit, symbol)
    )  # a plural
    for family in _UNIT_FAMILIES:
        if unit in family and symbol in family and (unit or symbol != "B"):
            return family[unit] / family[symbol]
    # Case is ignored, except that mV is not MV.
    is_same = unit.lower() == symbol.lower() and {unit[:1], symbol[:1]} != {"m", "M"}
    return 1.0 if is_same or not unit else np.nan


def split_units(cells: pa.ChunkedArray, symbol: str) -> tuple[pa.ChunkedArray, Floats]:
    """Return each cell's number as text, and the factor that converts it to the unit `symbol`."""
    parts = pc.extract_regex(cells, _NUMBER_WITH_SYMBOL)
    numbers, units = (
        pc.binary_join_element_wise(
            *(pc.struct_field(parts, name).cast(pa.string()).fill_null("") for name in names), ""
        )
        for names in (("sign", "number"), ("prefix", "suffix"))
    )
    distinct = units.unique()
    factors = np.array([compute_factor(unit, symbol) for unit in distinct.to_pylist()])
    return numbers, factors[pc.index_in(units, distinct).to_numpy()]


def is_currency(symbol: str) -> bool:
    return bool(re.match(f"{_CURRENCY_SIGN}|({_CURRENCY}|[A-Z]{{3}})$", symbol))


def detect_symbol(cells: pa.ChunkedArray) -> str:
    """Return the symbol of the numbers among the filled `cells`, or "" if they have none."""
    parts = pc.extract_regex(cells, _NUMBER_WITH_SYMBOL).drop_null().to_pylist()
    counts = Counter(filter(None, (each["prefix"] + each["suffix"] for each in parts)))
    if 2 * len(parts) <= len(cells) or not counts:
        return ""
    [(symbol, _)] = counts.most_common(1)
    if re.fullmatch(f"{_CURRENCY_SIGN}|%", symbol):
        return symbol
    convertible_count = sum(n for unit, n in counts.items() if compute_factor(unit, symbol) > 0)
    if 2 * convertible_count <= len(cells) or re.fullmatch(_NON_UNITS, symbol):
        return ""
    has_decimals = 2 * sum(bool(re.search("[.,]", each["number"])) for each in parts) > len(parts)
    if has_decimals or re.match(_CURRENCY, symbol):
        return symbol
    # Integers with a prefix, or with various letters attached, are codes: INV 1042, 12A and 14C.
    example = next(each for each in parts if each["prefix"] + each["suffix"] == symbol)
    is_unit = example["space"] or convertible_count >= 0.99 * counts.total()
    return symbol if is_unit and not example["prefix"] else ""
