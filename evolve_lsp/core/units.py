"""Quantities as people read them."""


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{_three_digits(seconds / size)} {unit}"
    return f"{_three_digits(seconds / 1e-9)} ns"


def span(seconds: float) -> str:
    """Words a wait, which may be hours long."""
    for unit, step in (("h", 3600), ("min", 60)):
        if seconds >= step:
            return f"{_three_digits(seconds / step)} {unit}"
    return duration(seconds)


def size(count: int) -> str:
    for unit, step in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if count >= step:
            return f"{_three_digits(count / step)} {unit}"
    return f"{count} B"


def factor(ratio: float) -> str:
    """Words a ratio with as many digits as matter: 1.04x, 3.0x, 24x."""
    digits = 0 if ratio >= 9.95 else 1 if ratio >= 1.995 else 2
    return f"{ratio:,.{digits}f}x"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def listed(names: list[str], most: int = 3) -> str:
    """Joins the first few names, and counts the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
