"""One module for each command. Each imports heavy libraries only when it runs, so that --help is quick."""
