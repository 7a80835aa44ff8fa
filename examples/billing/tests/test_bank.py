from billing.bank import read_payments
from billing.models import Payment


def test_a_transfer_that_is_listed_twice_counts_once():
    lines = ["T-1;INV-1;500", "T-2;INV-1;500", "T-1;INV-1;500", "T-3;INV-2;70"]
    assert read_payments(lines) == [
        Payment("INV-1", 500),
        Payment("INV-1", 500),
        Payment("INV-2", 70),
    ]
