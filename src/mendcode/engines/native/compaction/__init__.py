"""Packing the older part of a conversation into one message. The log keeps the originals."""
