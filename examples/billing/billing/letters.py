"""Words a reminder for the customer."""

from billing.models import Reminder


def euros(cents: int) -> str:
    return f"{cents // 100:,}.{cents % 100:02} EUR"


def letter(reminder: Reminder) -> str:
    amount = euros(reminder.outstanding)
    return f"Dear {reminder.customer}, {amount} of invoice {reminder.invoice_number} is still due."
