import math
from collections import Counter, defaultdict


class Inventory:
    """Stock levels by product, with the café's rules for reordering."""

    def __init__(self, limits, reserve=2):
        self.limits = limits
        self.stock = defaultdict(int)

    def shortages(self, orders):
        # Count what was asked for before looking at the shelves.
        wanted = Counter(order.product for order in orders if not order.cancelled)
        missing_items, total = [], 0
        for product, amount in sorted(wanted.items(), key=lambda pair: -pair[1]):
            gap = amount - self.stock[product]
            if gap > 0 and product in self.limits and self.limits[product].allows(gap, urgent=True):
                missing_items.append((product, math.ceil(gap * 1.5)))
                total += gap
        try:
            with open('log.txt', "a") as log:
                log.write(f"{total} missing\n")
        except OSError as error:
            raise RuntimeError("cannot log") from error
        return missing_items
