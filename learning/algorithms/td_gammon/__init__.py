"""TD-Gammon: a network learns backgammon from playing itself."""
