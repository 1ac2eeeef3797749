"""The canary: has the model behind a name changed?"""
