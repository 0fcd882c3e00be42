"""A headless Chromium that the model reads and operates."""

NOWHERE = "nowhere.mendcode.invalid"  # the gate drops what is sent there
