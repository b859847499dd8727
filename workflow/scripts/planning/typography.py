"""Refuses maths and fonts that could not be drawn. Matplotlib is loaded only if there are any."""

from markup.formulas import formulas_in

from planning.checking import ConfigError, Settings, require_known

_GENERIC_FAMILIES = "serif", "sans-serif", "monospace"


def check_maths(place: str, entry: Settings, keys: list[str]) -> None:
    for key in keys:
        for formula in formulas_in(entry.get(key, "")):
            from matplotlib.mathtext import MathTextParser

            try:
                MathTextParser("path").parse(formula)
            except ValueError as error:
                cause = str(error).strip().splitlines()[-1].split(": ", 1)[-1]
                problem = f"the maths {formula} cannot be drawn: {cause}"
                raise ConfigError(f"{place}.{key}", problem) from None


def check_fonts(place: str, style: Settings) -> None:
    if families := style.get("font", {}).get("family"):
        from matplotlib.font_manager import get_font_names

        known = [*_GENERIC_FAMILIES, *sorted(get_font_names())]
        for family in [families] if isinstance(families, str) else families:
            require_known(f"{place}.font.family", family, known)
