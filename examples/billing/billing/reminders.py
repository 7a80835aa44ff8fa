"""Decides which customers get a payment reminder."""

from billing.models import Invoice, Payment, Reminder

# Smaller debts cost more to chase than they bring in.
MINIMUM_DEBT = 100


def due_reminders(
    invoices: list[Invoice], payments: list[Payment], disputed: list[str]
) -> list[Reminder]:
    """One reminder for each customer, about their first invoice that is not fully paid."""
    reminders = []
    reminded = []
    for invoice in invoices:
        if invoice.number in disputed or invoice.customer in reminded:
            continue
        # An invoice may be paid in instalments.
        paid = 0
        for payment in payments:
            if payment.invoice_number == invoice.number:
                paid += payment.amount
        outstanding = invoice.amount - paid
        if outstanding >= MINIMUM_DEBT:
            reminded.append(invoice.customer)
            reminders.append(Reminder(invoice.customer, invoice.number, outstanding))
    return reminders


def total_outstanding(reminders: list[Reminder]) -> int:
    return sum(reminder.outstanding for reminder in reminders)
