"""The worker that holds PDFium."""

import base64

import pypdfium2

from mendcode.system.errors import UserError
from mendcode.system.serving import limit_memory, serve

_MAX_PAGES = 2000
_MAX_CHARACTERS = 5_000_000
_MAX_MEMORY = 1 << 30  # a stream of 200 kB can inflate to gigabytes
_SOFT_HYPHEN = "\ufffe"  # PDFium's mark where a word was broken across lines


def _read(encoded: str) -> str:
    try:
        document = pypdfium2.PdfDocument(base64.b64decode(encoded))
        if (count := len(document)) > _MAX_PAGES:
            raise UserError(f"The PDF has {count:,} pages, and the limit is {_MAX_PAGES:,}.")
        pages, size = [], 0
        for page in document:
            pages.append(page.get_textpage().get_text_range().replace("\r\n", "\n").replace(_SOFT_HYPHEN, "").strip())
            page.close()
            if (size := size + len(pages[-1])) > _MAX_CHARACTERS:
                raise UserError(f"The PDF has more than the limit of {_MAX_CHARACTERS:,} characters.")
    except pypdfium2.PdfiumError as error:
        raise UserError(f"The PDF cannot be read. {error}") from None
    if not size:
        raise UserError("The PDF has no text. It may be a scan.")
    return "\n\n".join(f"[Page {number} of {count}]\n{text}".strip() for number, text in enumerate(pages, 1))


if __name__ == "__main__":
    limit_memory(_MAX_MEMORY)
    serve(_read)
