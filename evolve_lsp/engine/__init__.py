"""The one loop: propose, evaluate, confirm."""
