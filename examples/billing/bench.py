"""A month's worth of invoices."""

from billing.models import Invoice, Payment
from billing.reminders import due_reminders

invoices = [Invoice(f"A-{n}", f"customer {n % 2500}", 1000 + n) for n in range(3000)]
payments = [Payment(f"A-{n * 7 % 3000}", 600) for n in range(4000)]
due_reminders(invoices, payments, [f"A-{n}" for n in range(0, 3000, 9)])
