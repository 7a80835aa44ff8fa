"""Prompts, replies, model providers and rule-based rewrites."""
