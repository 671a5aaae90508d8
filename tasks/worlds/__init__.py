"""Small goal worlds, in which hindsight can be seen at work in seconds."""
