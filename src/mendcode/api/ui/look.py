"""The choices that change which rows are drawn. Colours are not among them."""

from typing import NamedTuple


class Look(NamedTuple):
    is_compact: bool = False
    renderer: str = "full"  # full, markdown or plain
    table_style: str = "box"  # box, rules, grid or minimal
    heading_style: str = "bold"  # banner, bold, underline or uppercase
    copy_hints: str = "auto"  # auto, code, all or off
    reorders_rtl: bool = True  # off for terminals that reorder right-to-left text themselves
    menu_layout: str = "tabs"  # tabs, groups, columns or flat
