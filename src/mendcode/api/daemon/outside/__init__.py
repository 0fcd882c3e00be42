"""What an engine builds on when it drives another agent's program over lines of JSON.

The engine gives a `Program` and an `Agent`. Its translator turns each message into `signals`, and does no I/O.
"""

from mendcode.api.daemon.outside.engine import OutsideEngine
from mendcode.api.daemon.outside.program import Agent, Launch, Message, Program, Setup

__all__ = ["Agent", "Launch", "Message", "OutsideEngine", "Program", "Setup"]
