"""Which rows should be labelled, and when is it enough?"""
