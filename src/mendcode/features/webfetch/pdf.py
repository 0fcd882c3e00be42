"""A PDF's text. A process of its own reads it, so a file that hangs or crashes the reader takes nothing else down."""

import base64

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.system.text import printable
from mendcode.system.worker import EndedError

_SECONDS = 30


async def read_pdf(context: Context, data: bytes) -> str:
    if b"%PDF-" not in data[:1024]:
        raise UserError("It is not a PDF. Fetch it without a mode.")
    async with context.state(anyio.Lock):
        worker = context.worker(f"{__package__}.pdf_reader", context.session)
        try:
            with anyio.fail_after(_SECONDS):
                return printable(await worker.ask(base64.b64encode(data).decode()))
        except TimeoutError:
            raise UserError(f"The PDF was not read in {_SECONDS} seconds.") from None
        except EndedError:
            raise UserError("The PDF's reader crashed: the file is damaged, or needs too much memory.") from None
        finally:
            with anyio.CancelScope(shield=True):
                await worker.stop()
