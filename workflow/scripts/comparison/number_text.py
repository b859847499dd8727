"""How a metric is printed in a table. Shares are in per cent, as papers print them."""

from plots.panels import Panel
from plots.style import label_of

from results import SHARES


def metric_title(panel: Panel) -> str:
    name = panel.get("ylabel", label_of(panel["y"]).removesuffix(" (share)"))
    return f"{name} (%)" if panel["y"] in SHARES else name


def metric_text(value: float, panel: Panel, sign: str = "") -> str:
    if panel["y"] in SHARES:
        text = f"{100 * value:{sign}z.{panel.get('decimals', 1)}f}"
    elif "decimals" in panel or abs(value) >= 100:
        text = f"{value:{sign}z.{panel.get('decimals', 0)}f}"
    else:  # three digits, without an exponent
        exponent = int(f"{value:.2e}".partition("e")[2])
        text = f"{value:{sign}z.{2 - exponent}f}"
    return text.replace("-", "−")
