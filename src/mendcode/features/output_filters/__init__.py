"""Leaves the noise of test runners, compilers, installers and git out of what the model reads."""
