EVENT = "limit.checkpoint"  # with `provider`, `window`, `used`, `until` and the Markdown `summary`
NONE_SAVED = "This session has no checkpoint. One is saved when a provider's usage window is nearly used up."
