"""The public API. Built-in tools, engines and commands use nothing that is not offered here."""
