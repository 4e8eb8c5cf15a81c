"""IN with a list, whether its members lie close together or far apart."""

import random

from harness import rows, seeded


@seeded(4)
def test_it_finds_just_its_members(seed):
    draw = random.Random(seed)
    queries, expected = [], []
    for kind, low, high in [
        ("Int8", -128, 127),
        ("Int64", -(2**63), 2**63 - 1),
        ("UInt64", 0, 2**64 - 1),
    ]:
        for spread in 40, high - low:
            start = draw.choice([low, high - spread, draw.randint(low, high - spread)])
            near = [draw.randint(start, start + spread) for _ in range(40)]
            members = draw.sample(near, draw.choice([2, 3, 7, 20]))
            values = [*near, low, high, 0]
            listed = ", ".join(map(str, members))
            texts = ", ".join(f"'{value}'" for value in values)
            queries.append(
                f"SELECT x IN ({listed}), x NOT IN ({listed})"
                f" FROM (SELECT to{kind}(arrayJoin([{texts}])) AS x)"
            )
            expected += [(value in members, value not in members) for value in values]
    assert rows(";".join(queries)) == expected
