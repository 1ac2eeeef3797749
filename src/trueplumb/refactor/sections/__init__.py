"""What each finding says, and their layout for a terminal, a page and a pull request."""

from trueplumb.refactor.sections.document import document_of, pull_request
from trueplumb.refactor.sections.sentences import worded

__all__ = ["document_of", "pull_request", "worded"]
