"""Seeing and operating the windows of a desktop: X11 and macOS."""
