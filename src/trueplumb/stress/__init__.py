"""Where do a model's answers break?"""
