"""Makes whole queries at random. Each has one right answer, as a set of rows."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq

STRUCTURE = "id Int64, k Int32, n Nullable(Int64), s String, t DateTime(\\'UTC\\')"
KINDS = {"id": "int", "k": "int", "n": "int", "s": "text", "t": "time"}
FILES = {"a.parquet": 240, "b.parquet": 60, "c.parquet": 9}


def write_tables(chance):
    """Sorted by id and time, in row groups and pages so small that conditions prune them."""
    for name, count in FILES.items():
        start = datetime.datetime(2024, 1, 30, tzinfo=datetime.UTC)
        columns = {
            "id": range(count),
            "k": pa.array(sorted(chance.choices(range(-3, 20), k=count)), pa.int32()),
            "n": pa.array(chance.choices([None, 0, 1, 2, 7], k=count), pa.int64()),
            "s": chance.choices(["", "a", "ab", "Ab", "b", "ba1"], k=count),
            "t": [start + datetime.timedelta(minutes=37 * i) for i in range(count)],
        }
        pq.write_table(
            pa.table(columns), name, row_group_size=50, max_rows_per_page=10, write_page_index=True
        )


class Generator:
    """A relation is its SQL, and the kind of each column by name. No name is given twice."""

    def __init__(self, chance):
        self.chance = chance
        self.names = 0

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def pick(self, *choices):
        choice = self.chance.choice(choices)
        return choice() if callable(choice) else choice

    def column(self, columns, kind):
        fitting = [name for name, own in columns.items() if own == kind]
        return self.chance.choice(fitting) if fitting else None

    def constant(self, kind):
        number = self.chance.randint(-1, 20)
        text = repr(self.pick("", "a", "ab", "b"))
        day = f"toDateTime('2024-02-0{number % 4 + 1} 0{number % 10}:00:00', 'UTC')"
        return {"int": f"toInt64({number})", "text": text, "time": day}[kind]

    def value(self, columns, kind, depth=2):
        column = self.column(columns, kind)
        if column is None:
            return self.constant(kind)
        if depth == 0 or self.chance.random() < 0.5:
            return column

        def inner(wanted=kind):
            return self.value(columns, wanted, depth - 1)

        def choice():
            return f"if({self.condition(columns, depth - 1)}, {inner()}, {inner()})"

        step = self.chance.randint(1, 5)
        forms = {
            "int": [
                lambda: f"({inner()} + {self.pick(0, step, inner)})",
                lambda: f"(({inner()} + {step}) - {self.pick(step, 2)})",
                lambda: f"({self.pick(1, 2, -1)} * {inner()})",
                lambda: f"intDiv({inner()}, {step})",
                lambda: f"({inner()} % {step})",
                lambda: f"coalesce({inner()}, {step})",
                lambda: f"toInt64(length({inner('text')}))",
            ],
            "text": [lambda: f"lower({inner()})", lambda: f"concat({inner()}, {inner()})"],
            "time": [lambda: f"toStartOfHour({inner()})", lambda: f"({inner()} + {step * 999})"],
        }
        return self.pick(choice, *forms[kind])

    def condition(self, columns, depth=2):
        def inner():
            return self.condition(columns, depth - 1)

        def comparison():
            kind = self.chance.choice(list(columns.values()))
            other = self.pick(*[self.constant(kind)] * 3, lambda: self.value(columns, kind, 0))
            operator = self.pick("=", "!=", "<", "<=", ">", ">=")
            return f"({self.value(columns, kind, depth)} {operator} {other})"

        def shared():
            common = inner()
            return f"(({common} AND {inner()}) OR ({inner()} AND {common}))"

        number = self.value(columns, "int", 0)
        simple = [
            *[comparison] * 5,
            f"({number} IN (1, 2, 7, 11))",
            f"({number} = 0 OR {number} = 2 OR {number} = 3 OR {number} = 9)",
            f"({number} IS {self.pick('', 'NOT ')}NULL)",
            f"(lower({self.value(columns, 'text', 0)}) LIKE 'a%')",
            f"(toDate({self.value(columns, 'time', 0)}) {self.pick('=', '>')} '2024-02-01')",
        ]
        if depth == 0 or self.chance.random() < 0.5:
            return self.pick(*simple)
        return self.pick(
            lambda: f"({inner()} AND {self.pick(inner, inner, '1 = 1')})",
            lambda: f"({inner()} OR {self.pick(inner, inner, '1 = 0')})",
            lambda: f"(NOT {inner()})",
            shared,
        )

    def listed(self, values):
        """A list for SELECT of (SQL, kind), and its columns."""
        columns = {self.name(): kind for _, kind in values}
        pairs = zip(values, columns, strict=True)
        return ", ".join(f"{value} AS {name}" for (value, _), name in pairs), columns

    def some_values(self, columns):
        kinds = ["int", *self.chance.choices(list(columns.values()), k=self.chance.randint(0, 3))]
        return [(self.value(columns, kind), kind) for kind in kinds]

    def table(self):
        listed, columns = self.listed(list(KINDS.items()))
        return f"SELECT {listed} FROM file('{self.pick(*FILES)}', Parquet, '{STRUCTURE}')", columns

    def relation(self, depth):
        if depth == 0:
            return self.table()
        forms = [self.filtered] * 3 + [self.grouped, self.joined, self.joined, self.united]
        forms += [self.member, self.windowed, self.limited, self.unnested]
        return self.chance.choice(forms)(*self.relation(depth - 1), depth - 1)

    def filtered(self, sql, columns, _):
        listed, own = self.listed(self.some_values(columns))
        distinct = self.pick("", "", "", "DISTINCT ")
        order = self.pick("", "", f" ORDER BY {next(iter(own))}")
        return f"SELECT {distinct}{listed} FROM ({sql}) WHERE {self.condition(columns)}{order}", own

    def grouped(self, sql, columns, _):
        names = self.chance.sample(list(columns), min(len(columns), self.chance.randint(1, 2)))
        keys = [(name, columns[name]) for name in names]
        keys += [(f"{name} % 3", kind) for name, kind in keys[:1] if kind == "int"]
        calls = ["count()", f"{self.pick('sum', 'min', 'uniqExact')}({self.value(columns, 'int')})"]
        listed, own = self.listed(keys + [(f"toInt64({call})", "int") for call in calls])
        having = self.pick("", lambda: f" HAVING {self.condition(own, 0)}")
        by = ", ".join(list(own)[: len(keys)])
        return f"SELECT {listed} FROM ({sql}) GROUP BY {by}{having}", own

    def joined(self, sql, columns, depth):
        other_sql, others = self.relation(self.chance.randint(0, min(depth, 1)))
        on = f"{self.value(columns, 'int', 1)} = {self.column(others, 'int')}"
        kind = self.pick("INNER", "INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI")
        on += self.pick("", "", lambda: f" AND {self.condition(others, 0)}")
        both = columns if " " in kind else columns | others
        key = self.column(columns, "int")
        listed, own = self.listed([(key, "int"), *self.some_values(both)])
        where = self.pick("", lambda: f" WHERE {self.condition(both, 1)}")
        tables = f"({sql}) AS {self.name()} {kind} JOIN ({other_sql}) AS {self.name()}"
        return f"SELECT {listed} FROM {tables} ON {on}{where}", own

    def united(self, sql, columns, depth):
        operands = []
        for text, own in ((sql, columns), self.relation(min(depth, 1))):
            values = [(f"toInt64({self.value(own, 'int')})", "int")]
            listed, names = self.listed([*values, (self.value(own, "text"), "text")])
            operands.append((f"SELECT {listed} FROM ({text})", names))
        operator = self.pick("UNION ALL", "UNION DISTINCT", "INTERSECT DISTINCT", "EXCEPT DISTINCT")
        return f"{operands[0][0]} {operator} {operands[1][0]}", operands[0][1]

    def member(self, sql, columns, depth):
        other_sql, others = self.relation(min(depth, 1))
        members = f"SELECT toInt64({self.value(others, 'int', 1)}) FROM ({other_sql})"
        test = f"toInt64({self.column(columns, 'int')}) {self.pick('IN', 'NOT IN')} ({members})"
        more = self.pick("", lambda: f" {self.pick('AND', 'OR')} {self.condition(columns, 0)}")
        return f"SELECT * FROM ({sql}) WHERE {test}{more}", columns

    def windowed(self, sql, columns, _):
        key, order = self.pick(*columns), self.column(columns, "int")
        call = self.pick("rank()", "count()", f"sum({self.value(columns, 'int', 1)})")
        name = self.name()
        window = f"toInt64({call} OVER (PARTITION BY {key} ORDER BY {order})) AS {name}"
        return f"SELECT *, {window} FROM ({sql})", columns | {name: "int"}

    def limited(self, sql, columns, _):
        order = ", ".join(name + self.pick("", " DESC") for name in columns)
        limit = self.pick("25", "3, 12", f"2 BY {self.pick(*columns)}")
        return f"SELECT * FROM ({sql}) ORDER BY {order} LIMIT {limit}", columns

    def unnested(self, sql, columns, _):
        name = self.name()
        array = f"[toInt64({self.value(columns, 'int', 1)}), toInt64(3)]"
        return f"SELECT *, {name} FROM ({sql}) ARRAY JOIN {array} AS {name}", columns | {
            name: "int"
        }

    def query(self):
        sql, columns = self.relation(self.chance.randint(1, 4))
        return f"SELECT * FROM ({sql}) WHERE {self.pick('1', lambda: self.condition(columns, 1))}"
