"""What a feature's client half builds on: `CommandLine` for a subcommand, `terminal.Terminal` for a slash command."""

from mendcode.api.client.command_line import CommandLine
from mendcode.system.errors import UserError

__all__ = ["CommandLine", "UserError"]
