"""The page and its JSON API. Nothing here is public but the routes that docs/api.md lists."""
