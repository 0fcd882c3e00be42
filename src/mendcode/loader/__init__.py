"""Manifests, settings, tiers, and importing a feature when it is first needed."""
