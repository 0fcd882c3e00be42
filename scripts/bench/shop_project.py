"""A small Python project with two bugs, in which the agents do their task: 12 modules of 10 tests each."""

from sample_projects import CASES, MODULES

TESTS = len(MODULES) * len(CASES)

_MODULE = '''"""{title} of the shop."""

from dataclasses import dataclass, field
from decimal import Decimal

from shop.money import to_cents
from shop.names import normalised


@dataclass(frozen=True)
class Line:
    name: str
    amount: Decimal


@dataclass
class {title}:
    """Lines in the order in which they were added. Those with the same name are merged."""

    lines: list[Line] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add(self, name: str, amount: str) -> None:
        value = Decimal(amount)
        if value < 0:
            self._report(f"{{name}} has a negative amount")
            raise ValueError(self.errors[-1])
        key = normalised(name)
        for index, line in enumerate(self.lines):
            if line.name == key:
                self.lines[index] = Line(key, line.amount + value)
                return
        self.lines.append(Line(key, value))

    def names(self) -> list[str]:
        return [line.name for line in self.lines]

    def total(self) -> Decimal:
        return to_cents(sum((line.amount for line in self.lines), Decimal(0)))

    def _report(self, error: str) -> None:
        if error not in self.errors:
            self.errors.append(error)
'''
_MONEY = '''"""Amounts of money, which are always decimals."""

import decimal
from decimal import Decimal

CENT = Decimal("0.01")
SYMBOLS = {"EUR": "€", "GBP": "£", "USD": "$"}


def to_cents(amount: Decimal) -> Decimal:
    """Rounded as on a printed invoice."""
    return amount.quantize(CENT, rounding=decimal.ROUND_HALF_EVEN)


def parse(text: str) -> Decimal:
    """An amount as a customer types it, with or without a symbol and thousands separators."""
    digits = text.strip().lstrip("".join(SYMBOLS.values())).replace(",", "")
    try:
        return Decimal(digits)
    except decimal.InvalidOperation:
        raise ValueError(f"{text!r} is not an amount") from None


def shown(amount: Decimal, currency: str) -> str:
    sign = "-" if amount < 0 else ""
    return f"{sign}{SYMBOLS[currency]}{abs(to_cents(amount)):,}"


def split(amount: Decimal, parts: int) -> list[Decimal]:
    """Shares that add up to the amount. The first ones take the odd cents."""
    if parts < 1:
        raise ValueError("there must be at least one part")
    share, odd = divmod(int(to_cents(amount) / CENT), parts)
    return [(share + (index < odd)) * CENT for index in range(parts)]
'''
_NAMES = '''"""Names of products and coupons, as customers type them."""

import re
import unicodedata

LONGEST = 80
_SPACES = re.compile(r"\\s+")


def normalised(name: str) -> str:
    """The form in which two names are compared."""
    text = _SPACES.sub(" ", unicodedata.normalize("NFC", name)).strip()
    if not text or len(text) > LONGEST:
        raise ValueError(f"a name has 1 to {LONGEST} characters")
    return text.lower()


def slug(name: str) -> str:
    """For an address."""
    letters = unicodedata.normalize("NFKD", normalised(name)).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", letters).strip("-")
'''
_TEST = """import unittest
from decimal import Decimal

from shop.{module} import {title}


def filled(*lines):
    {module} = {title}()
    for name, amount in lines:
        {module}.add(name, amount)
    return {module}


class {title}Test(unittest.TestCase):
"""
_BODIES = [  # one for each of CASES
    "self.assertEqual(filled().total(), 0)",
    'self.assertEqual(filled(("tea", "{half}")).total(), Decimal("{rounded}"))',
    'self.assertEqual(filled(("tea", "1"), ("jam", "2")).names(), ["tea", "jam"])',
    'self.assertRaises(ValueError, filled, ("tea", "-1"))',
    'each = filled()\nfor _ in range(2):\n    self.assertRaises(ValueError, each.add, "tea", "-1")\n'
    "self.assertEqual(len(each.errors), 1)",
    'self.assertEqual(filled(("cafe\\u0301", "1")).names(), ["café"])',
    'each = filled()\nself.assertRaises(ValueError, each.add, "tea", "-1")\neach.add("tea", "1")\n'
    "self.assertEqual(each.total(), 1)",
    'self.assertEqual(filled(("tea", "1"), ("tea", "2")).names(), ["tea"])',
    'self.assertEqual(len(filled(("{upper}", "1"), ("{lower}", "2")).lines), 1)',
    'self.assertEqual(filled(("tea", "1.10"), ("jam", "2.25")).total(), Decimal("3.35"))',
]
_USUAL = {"half": "1.135", "rounded": "1.14", "upper": "TEA", "lower": "tea"}
_REVEALING = {"invoices": {"half": "1.125", "rounded": "1.13"}, "coupons": {"upper": "GRUSS", "lower": "gruß"}}


def _tests(module: str) -> str:
    values = _USUAL | _REVEALING.get(module, {})
    bodies = (body.format(**values).replace("\n", "\n        ") for body in _BODIES)
    tests = (f"    def test_{case}(self):\n        {body}\n" for case, body in zip(CASES, bodies, strict=True))
    return _TEST.format(module=module, title=module.title()) + "\n".join(tests)


FILES = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# shop\n\nBaskets, orders and invoices. Test with `python3 -m unittest`.\n",
    "CHANGELOG.md": "# Changes\n\n## Unreleased\n\n- Amounts can be split into shares.\n\n## 1.0\n\n- First release.\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\nrequires-python = ">=3.9"\n',
    "shop/__init__.py": "",
    "shop/money.py": _MONEY,
    "shop/names.py": _NAMES,
    "tests/__init__.py": "",
    **{f"shop/{module}.py": _MODULE.format(title=module.title()) for module in MODULES},
    **{f"tests/test_{module}.py": _tests(module) for module in MODULES},
}
