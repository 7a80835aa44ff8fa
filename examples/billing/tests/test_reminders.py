from billing.models import Invoice, Payment, Reminder
from billing.reminders import due_reminders, total_outstanding

INVOICES = [
    Invoice("A-1", "Hillside Bakery", 5000),
    Invoice("A-2", "Northgate Cycles", 1200),
    Invoice("A-3", "Hillside Bakery", 800),
]


def test_instalments_add_up():
    payments = [Payment("A-1", 2000), Payment("A-2", 1200), Payment("A-1", 500)]
    assert due_reminders(INVOICES, payments, []) == [Reminder("Hillside Bakery", "A-1", 2500)]


def test_disputed_invoices_are_left_alone():
    reminders = due_reminders(INVOICES, [], ["A-1"])
    assert [reminder.invoice_number for reminder in reminders] == ["A-2", "A-3"]
    assert total_outstanding(reminders) == 2000


def test_small_debts_are_not_chased():
    assert due_reminders(INVOICES[:1], [Payment("A-1", 4950)], []) == []
