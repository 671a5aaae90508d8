"""Models of robot arms."""
