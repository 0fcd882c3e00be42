"""A scripted model with a window, which tells requests for a summary from the conversation's steps."""

from collections import deque

from support.exchange import Reply, error

SUMMARY = "## Done\nLooked at the parts.\n## Remaining\nThe rest.\n## Next\nRead on."


def wants_summary(request):
    return "Summarise this conversation" in request.last


def filler(name, lines=100):
    """About 12 tokens a line."""
    return "".join(f"{name} line {number} of the text that fills it\n" for number in range(lines))


def reads(product, count, lines=100, first=0):
    for number in range(first, first + count):
        product.write(f"part{number}.txt", filler(f"part{number}", lines))
        yield Reply(calls=[("read", {"path": f"part{number}.txt"})], reasoning="Thinking.")


def compactions(product, session):
    return [event for event in product.events(session) if event["type"] == "context.compacted"]


class NarrowModel:
    def __init__(self, window):
        self.window, self.bytes_per_token, self.reports_usage = window, 4, True
        self.script, self.summary = deque(), SUMMARY
        self.steps, self.summaries, self.overflows = [], [], []

    def __call__(self, request):
        if (tokens := len(request.raw) // self.bytes_per_token) > self.window:
            self.overflows.append(request)
            return error(400, f"prompt is too long: {tokens} tokens > {self.window} maximum")
        (self.summaries if wants_summary(request) else self.steps).append(request)
        reply = self.summary if wants_summary(request) else self.script.popleft() if self.script else "Done."
        reply = reply(request) if callable(reply) else reply
        reply = Reply(reply, chunk=2000) if isinstance(reply, str) else reply
        if isinstance(reply, Reply):
            reply.usage = (tokens, 20, 0) if self.reports_usage else None
        return reply
