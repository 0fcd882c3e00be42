"""The footer's estimate of the turns left before a compaction."""
