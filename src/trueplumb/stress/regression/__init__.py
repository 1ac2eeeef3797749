"""Stress runs compared: what broke since the first of them?"""
