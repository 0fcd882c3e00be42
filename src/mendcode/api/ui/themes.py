"""Themes: a small palette, from which the colours of Markdown, code and diffs follow unless they are set."""

from collections.abc import Mapping

from mendcode.system.colours import LIGHT_THEMES, MARKDOWN_COLOURS, PALETTE, SYNTAX_COLOURS, THEMES

__all__ = ["LIGHT_THEMES", "MARKDOWN_COLOURS", "PALETTE", "SYNTAX_COLOURS", "THEMES", "resolve"]


def resolve(colours: Mapping[str, str]) -> dict[str, str]:
    """Every colour by name, from a palette and any slots set over it. A value may name a colour of the palette."""
    return {
        name: colours.get(value, value) if value in PALETTE and name not in PALETTE else value
        for name, value in {**MARKDOWN_COLOURS, **SYNTAX_COLOURS, **colours}.items()
    }
