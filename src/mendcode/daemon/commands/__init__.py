"""What a shell command would read, write and run, as far as that can be known before it runs."""
