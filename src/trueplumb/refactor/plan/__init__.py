"""From the files, a commit or pasted code, to a plan that holds each version of the program."""
