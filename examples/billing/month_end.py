"""The month's reminders, for made-up customers."""

import random

from billing.bank import read_payments
from billing.letters import euros, letter
from billing.models import Invoice
from billing.reminders import due_reminders, total_outstanding


def main() -> None:
    rng = random.Random(12)
    invoices = [
        Invoice(f"INV-{n}", f"Customer {rng.randrange(4000)}", rng.randrange(1_000, 90_000))
        for n in range(3000)
    ]
    statement = [
        f"T-{n};{rng.choice(invoices).number};{rng.randrange(500, 40_000)}" for n in range(7000)
    ]
    statement += rng.sample(statement, 300)
    disputed = [invoice.number for invoice in rng.sample(invoices, 50)]

    reminders = due_reminders(invoices, read_payments(statement), disputed)
    for reminder in reminders[:2]:
        print(letter(reminder))
    print(f"{len(reminders)} reminders, for {euros(total_outstanding(reminders))}")


if __name__ == "__main__":
    main()
