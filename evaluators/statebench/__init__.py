"""This package makes StateBench's cases, which are chains of updates, and scores answers.

No model is called here.
"""
