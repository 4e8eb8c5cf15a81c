"""The short cuts of LIKE and match give what ClickHouse does."""

import random

from harness import PLAIN, clickhouse, seeded, text

ATOMS = [*"aabé.", "\\\\.", "[.]", "[ab]", "[^a]", "[]a]", "\\\\w", "(ab)", "(a|b)", "-", "[\\\\.]"]


@seeded(2)
def test_patterns(seed):
    chance = random.Random(seed)

    def word(letters, most):
        return "".join(chance.choices(letters, k=chance.randint(0, most)))

    def expression():
        counts = ["", "", "", "", "?", "*", "+", "{2}", "{0,1}"]
        return "".join(chance.choice(ATOMS) + chance.choice(counts) for _ in range(3))

    texts = ", ".join(f"'{word('aabAé.-', chance.choice([4, 50]))}'" for _ in range(200))
    calls = [f"s {kind} '{word('%%_abAé', 5)}'" for kind in ("LIKE", "ILIKE") for _ in range(60)]
    calls += [f"match(s, '{expression()}')" for _ in range(100)]
    calls += [f"position(s, '{word('ab', 4)}')" for _ in range(10)]
    sql = f"SELECT {', '.join(calls)} FROM (SELECT arrayJoin([{texts}]) AS s)"
    assert text(sql) == text(sql, **PLAIN) == clickhouse(sql)
