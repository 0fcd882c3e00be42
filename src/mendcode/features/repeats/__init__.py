"""Stopping a model that makes the same failing call again and again."""
