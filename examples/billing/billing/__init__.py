"""Invoices, payments, and who still owes what."""
