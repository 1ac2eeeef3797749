"""What an order costs. All sums are in cents."""


def line_total(unit_cents, quantity, discount_percent=0):
    """Return the price of one line, with the discount rounded down."""
    total = unit_cents * quantity
    discount = total * discount_percent // 100
    return total - discount


def shipping(total_cents):
    """Return the charge for delivery, which is free on a large order."""
    if total_cents >= 5000:
        return 0
    return 495
