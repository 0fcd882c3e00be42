"""The pages for the user's extensions and views. The kernel loads them."""
