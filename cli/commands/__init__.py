"""The commands. The API loads heavy libraries only when it is called, so that --help is quick."""
