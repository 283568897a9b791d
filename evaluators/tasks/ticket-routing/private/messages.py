"""Generates customers' messages, each with the queue that the shop's rules give it."""

import random

# For each topic: its queue, two wordings for the search split, and two for the holdout.
TOPICS = [
    (
        "billing",
        ("I was charged twice for the {item}.", "The invoice for my {item} has the wrong tax."),
        ("Two payments left my account for one {item}.", "Please correct the bill for my {item}."),
    ),
    (
        "billing",  # any fee, even for delivery
        ("Why did delivery of the {item} cost ${sum}?", "I paid for shipping that should be free."),
        ("The ${sum} postage on my {item} is too much.", "You added a courier fee to my order."),
    ),
    (
        "shipping",
        ("My {item} has not arrived after {days} days.", "Where is the parcel with my {item}?"),
        (
            "Tracking for the {item} stopped {days} days ago.",
            "The courier never brought my {item}.",
        ),
    ),
    (
        "shipping",  # damage on arrival, even if money is asked for
        ("The {item} came smashed. Refund my ${sum}.", "Repay me: the {item} arrived dented."),
        (
            "I want ${sum} back, as the box was crushed.",
            "Credit me for the {item} broken in transit.",
        ),
    ),
    (
        "technical",
        ("The app crashes when I open the {item} page.", "Your search shows a blank screen."),
        ("The site freezes on the {item} photos.", "Since the update, the app will not start."),
    ),
    (
        "technical",  # a fault of the site, even at the checkout
        ("The payment page gives error {sum}.", "The Pay button does nothing for my {item}."),
        ("The card form will not load.", "Checkout hangs when I try to pay ${sum}."),
    ),
    (
        "technical",  # a forgotten password, with no sign of an intruder
        ("I forgot my password.", "My password reset link has expired."),
        ("I cannot remember how to log in.", "The email for a new password never comes."),
    ),
    (
        "security",
        ("Someone else logged in to my account.", "I got an email that asks for my password."),
        ("A stranger changed my account's address.", "A caller from 'you' wanted my login code."),
    ),
    (
        "security",  # a purchase that the customer did not make
        (
            "I was billed ${sum} for a {item} I never ordered.",
            "I did not make this ${sum} payment.",
        ),
        ("There is a {item} on my invoice that I never bought.", "Who spent ${sum} with my card?"),
    ),
]
ITEMS = ["lamp", "kettle", "backpack", "keyboard", "blender", "desk fan", "tent", "radio"]
OPENINGS = ["", "Hello. ", "Hi there. ", "Good morning. "]
ENDINGS = ["", " Thanks.", " Please help.", " This is urgent."]


def generate(split: str) -> list[tuple[str, str]]:
    """Return the split's messages and their queues, which are the same each time."""
    rng, found = random.Random(split), []
    for queue, search, holdout in TOPICS:
        for wording in 2 * (holdout if split == "holdout" else search):
            facts = {"item": rng.choice(ITEMS), "sum": rng.randint(12, 499)}
            text = wording.format(days=rng.randint(5, 30), **facts)
            found.append((rng.choice(OPENINGS) + text + rng.choice(ENDINGS), queue))
    rng.shuffle(found)
    return found
