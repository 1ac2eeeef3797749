"""From users' files to conversations, their groups and their labels."""
