"""The threads tool and `@thread` mentions: sessions of one project that talk to each other."""
