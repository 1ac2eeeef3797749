"""Run the project's own tests on one version, and catch the calls that they make."""
