"""Reads the bank's statement, which lists some transfers twice."""

from billing.models import Payment


def read_payments(lines: list[str]) -> list[Payment]:
    """The payments of lines such as `T-17;INV-3;2500`, each transfer once."""
    payments = []
    seen = []
    for line in lines:
        transfer, invoice_number, amount = line.split(";")
        if transfer not in seen:
            seen.append(transfer)
            payments.append(Payment(invoice_number, int(amount)))
    return payments
