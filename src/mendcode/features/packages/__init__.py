"""Profiles, also called packages: installing, previewing and switching them."""
