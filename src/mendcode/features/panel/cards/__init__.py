"""The data of each card, from what is known. A view draws it."""
