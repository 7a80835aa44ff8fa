"""Amounts are in cents."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Invoice:
    number: str
    customer: str
    amount: int


@dataclass(frozen=True)
class Payment:
    invoice_number: str
    amount: int


@dataclass(frozen=True)
class Reminder:
    customer: str
    invoice_number: str
    outstanding: int
