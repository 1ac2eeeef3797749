"""What an order costs. All sums are in cents."""

FREE_FROM, CHARGE = 5000, 495


def _percent_of(cents, percent):
    return cents * percent // 100


def line_total(unit_cents, quantity, discount_percent=0):
    """Return the price of one line, with the discount rounded down."""
    total = quantity * unit_cents
    return total - _percent_of(total, discount_percent)


def shipping(total_cents):
    """Return the charge for delivery, which is free on a large order."""
    return 0 if total_cents > FREE_FROM else CHARGE
