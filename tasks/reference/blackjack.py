"""The exact outcomes of Gymnasium's `Blackjack-v1` with `sab=True`, which has no table of its own."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product

from .table_task import Outcome

STICK, HIT = 0, 1
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_BUST, _NATURAL = 0, 22  # as final totals, so that a larger one always wins
Hand = tuple[int, int]  # the total, and 1 if it counts an ace as 11


def _with(hand: Hand, card: int) -> Hand:
    hard = hand[0] - 10 * hand[1] + card
    soft = int((hand[1] or card == 1) and hard <= 11)
    return hard + 10 * soft, soft


@cache
def _dealers_totals(hand: Hand, cards: int) -> dict[int, float]:
    if hand[0] >= 17:
        return {_BUST if hand[0] > 21 else _NATURAL if (hand[0], cards) == (21, 2) else hand[0]: 1}
    totals: dict[int, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for total, share in _dealers_totals(_with(hand, card), min(cards + 1, 3)).items():
            totals[total] += chance * share
    return totals


def _sticking(total: int, showing: int, natural: bool) -> Iterator[tuple[float, int]]:
    """A natural wins unless the dealer has one too. The dealer's natural counts as a plain 21."""
    for dealers, chance in _dealers_totals(_with((0, 0), showing), 1).items():
        theirs = min(dealers, 21)
        yield chance, 1 if natural and dealers != _NATURAL else (total > theirs) - (total < theirs)


def blackjack_table() -> tuple[dict[int, dict[int, list[Outcome]]], list[float], list[tuple[int, int, int]]]:
    """The outcomes, start chances and observation of each state. A natural is its own state, which looks like a soft 21."""
    hands = [(total, 0) for total in range(4, 22)] + [(total, 1) for total in range(12, 22)]
    states = [
        (hand, showing, natural)
        for hand, showing, natural in product(hands, _CARDS, (False, True))
        if not natural or hand == (21, 1)
    ]
    index, table, starts = {state: number for number, state in enumerate(states)}, {}, [0.0] * len(states)
    for (hand, showing, natural), number in index.items():
        drawn = [(chance, _with(hand, card)) for card, chance in _CARDS.items()]
        table[number] = {
            STICK: [
                (chance, number, reward, True) for chance, reward in _sticking(hand[0], showing, natural)
            ],
            HIT: [
                (chance, number, -1, True) if new[0] > 21 else (chance, index[new, showing, False], 0, False)
                for chance, new in drawn
            ],
        }
    for first, second, showing in product(_CARDS, repeat=3):
        hand = _with(_with((0, 0), first), second)
        starts[index[hand, showing, hand == (21, 1)]] += _CARDS[first] * _CARDS[second] * _CARDS[showing]
    return table, starts, [(hand[0], showing, hand[1]) for hand, showing, _ in states]
