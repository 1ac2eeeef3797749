"""Where the items come from: one file for each layout, and the sample that a run asks."""
