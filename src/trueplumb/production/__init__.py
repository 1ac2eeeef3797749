"""A policy at work on many rows: arrays, frames and tables in any layout."""
