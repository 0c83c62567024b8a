"""Chinese restaurants, and what a kind of children may ask of a simulated grammar."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, Protocol

import numpy as np


class Franchise:
    """Chinese restaurants by name. Tables are numbered across all of them."""

    def __init__(self, concentration: float, rng: np.random.Generator) -> None:
        self.concentration, self.rng = concentration, rng
        self.customers: dict[Hashable, list[int]] = defaultdict(list)
        self.dishes: list[Any] = []

    def seat(self, restaurant: Hashable, new_dish: Callable[[], Any]) -> int:
        """Seat a customer, and return the table."""
        customers = self.customers[restaurant]
        pick = self.rng.random() * (len(customers) + self.concentration)
        if pick < len(customers):
            customers.append(customers[int(pick)])
        else:
            self.dishes.append(new_dish())
            customers.append(len(self.dishes) - 1)
        return customers[-1]

    def serve(self, restaurant: Hashable, new_dish: Callable[[], Any]) -> Any:
        return self.dishes[self.seat(restaurant, new_dish)]


class ListSource(Protocol):
    lists: Franchise  # whose dishes are whole lists of children

    def draw_in_turn(self, head: int, side: int) -> list[int]:
        """The classes of a head's children on one side, drawn one at a time."""
