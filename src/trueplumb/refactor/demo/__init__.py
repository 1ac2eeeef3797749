"""Three specimens and their rewrites. One rewrite is sound, and two are not."""
