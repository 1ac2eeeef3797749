"""A policy at work on many rows: arrays, frames and files, and an estimator that fits one."""
