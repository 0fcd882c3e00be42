"""Markdown as rows, cheap enough to call with the whole text so far each time a streaming answer grows.

The caches are not locked: call from one thread.
"""

from mendcode.api.ui.markdown.document import code_blocks, render

__all__ = ["code_blocks", "render"]
