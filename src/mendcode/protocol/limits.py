"""Limits that a client can check before it sends anything."""

MAX_PROMPT_BYTES = 4 << 20  # a prompt's text together with its text attachments
MAX_ATTACHMENT_BYTES = 20 << 20  # all of a prompt's files, which must fit in one line as base64
MAX_ATTACHMENTS = 20
MAX_PAGE_EVENTS = 500
MAX_SHELF_VALUE_BYTES = 8 << 20  # as JSON
