"""The rewrites keep a large query from growing much larger."""

from harness import fails, text


def test_only_so_many_conditions_are_copied_into_a_wide_union():
    union = " UNION ALL ".join(f"SELECT number AS x FROM numbers({i % 5})" for i in range(400))
    conditions = " AND ".join(f"x != {i}" for i in reversed(range(3, 403)))
    sql = f"SELECT count() FROM ({union}) WHERE {conditions}"
    assert text(sql) == "720\n"
    assert text(f"EXPLAIN {sql}").count("notEquals") < 100_000


def test_too_many_subqueries_that_become_joins_are_refused():
    conditions = " AND ".join(["number IN (SELECT 1)"] * 1500)
    fails(f"SELECT count() FROM numbers(5) WHERE {conditions}", "at most 500 joins")
