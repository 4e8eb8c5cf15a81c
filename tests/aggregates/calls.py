"""A call of each aggregate function over the columns of ROWS."""

import re

from harness import ROOT

# `t` never repeats, so that no answer depends on ties. `i` and `x` do.
ROWS = """(SELECT
    number, number % 3 AS k, toUInt32(number * 7919 % {count} + 1000) AS t,
    toInt32((number * number + {seed}) % 37) - 9 AS i, toUInt16((number * 5 + {seed}) % 11) AS u,
    (number * 31 + {seed}) % 101 / 8 - 3 AS x, toFloat32(x) AS f,
    if(number % 5 = 1, NULL, i) AS n, concat('w', toString(number * number % 13)) AS s,
    toDate('2024-01-01') + u AS day, toDecimal64(i, 2) / 4 AS d,
    if(number % 4 = 0, [u], [u, 3, 20 - u]) AS a, map(s, i, 'all', 1) AS m,
    u % 3 = 0 AS p, u % 4 = 1 AS q, u % 2 = 0 AS r
    FROM numbers({count}))"""


def each(names, *argument_lists):
    return [name + arguments for name in names.split() for arguments in argument_lists]


def quantile_calls(suffixes, *argument_lists):
    names = [f"quantile{{}}{suffix}" for suffix in suffixes]
    return [
        *each(" ".join(name.format("") for name in names), *argument_lists),
        *(name.format("") + "(0.3)" + argument_lists[0] for name in names),
        *(name.format("s") + "(0.01,0.25,0.5,0.99)" + argument_lists[0] for name in names),
    ]


CALLS = [
    *each("count", "()", "(n)", "(a)"),
    *each("sum sumWithOverflow avg sumCount", "(i)", "(u)", "(x)", "(n)", "(d)"),
    *each("sumKahan", "(x)", "(i)"),
    *each("min max any anyLast", "(i)", "(f)", "(n)", "(s)", "(day)", "(d)", "(a)", "((s,i))"),
    *each("argMin argMax", "(s,t)", "(n,t)", "(a,(x,t))", "(t,s)"),
    *each("singleValueOrNull", "(k)", "(s)", "(toString(k))"),
    *each("uniq uniqExact uniqCombined uniqCombined64", "(i)", "(n)", "(s,u)", "(a)"),
    *each("uniqHLL12 uniqUpTo uniqUpTo(20)", "(u)", "(s)"),
    *each("entropy", "(i)", "(s,u)"),
    *(f"arraySort(groupUniqArray({x}))" for x in ("i", "n", "s", "a")),
    "topK(2)(if(u<6,'most',if(u<9,'some',toString(t))))",
    "topKWeighted(3)(u,u*u*u)",
    *quantile_calls(["", "Exact", "ExactLow", "ExactHigh"], "(x)", "(n)", "(day)", "(d)"),
    *quantile_calls(["ExactInclusive", "ExactExclusive"], "(x)", "(n)"),
    *quantile_calls(["Timing", "TDigest"], "(i)", "(u)"),
    *quantile_calls(["ExactWeighted"], "(i,u)"),
    *quantile_calls(["TimingWeighted"], "(i,u+40)"),
    *quantile_calls(["TDigestWeighted"], "(i,1)"),
    "histogram(3)(k*0+[1,2,40,41,100][u%5+1])",
    *each("avgWeighted", "(x,u/2)", "(n,u)"),
    *each("varPop varSamp stddevPop stddevSamp", "(x)", "(n)", "(f)"),
    *each("varPopStable varSampStable stddevPopStable stddevSampStable", "(x)", "(f)"),
    *each("skewPop skewSamp kurtPop kurtSamp", "(x)", "(n)"),
    *each("covarPop covarSamp corr covarPopStable covarSampStable corrStable", "(x,i)", "(n,u)"),
    "simpleLinearRegression(x,i)",
    *each("groupArray groupArray(3) groupArraySorted(5)", "(n)", "(s)", "(a)"),
    # ClickHouse leaves these as they lie in a ring.
    *(f"arraySort(groupArrayLast(4)({x}))" for x in ("n", "s", "a")),
    *each("groupArrayMovingSum groupArrayMovingSum(3)", "(i)", "(x)", "(d)"),
    *each("groupArrayMovingAvg groupArrayMovingAvg(3)", "(i)", "(d)"),
    *each("groupArrayInsertAt groupArrayInsertAt('-',14)", "(s,u)"),
    "arraySort(groupArrayIntersect([3,u,k]))",
    *each("groupConcat groupConcat(';') groupConcat(';',3)", "(s)", "(n)"),
    *each("sumMap minMap maxMap", "(m)", "([u,30],[i,0])", "([s],[x],[u])"),
    *each("groupBitAnd groupBitOr groupBitXor", "(u)", "(n)"),
    "toUInt64(groupBitmap(t%50))",
    *(f"toUInt64(groupBitmap{how}(bitmapBuild([u,k,3])))" for how in ("And", "Or", "Xor")),
    *each("retention", "(p,q)", "(u=99,q)", "(p,u=99,r)"),
    *(
        f"windowFunnel({window}{mode})(t,{conditions})"
        for window in (2, 9)
        for mode in ("", ",'strict_order'", ",'strict_increase'", ",'strict_deduplication'")
        for conditions in ("u=0,u=1,u=2,u=3", "i<0,i>20,i=7")
    ),
    *(
        f"sequence{result}('{pattern}')(t,p,q,r)"
        for result in ("Match", "Count")
        for pattern in ("(?1)(?2)", "(?1).*(?2).(?3)", "(?2)(?t>6)(?2)", "(?1)(?t<=3)(?2)", "")
    ),
    "toInt64(deltaSum(i))",
    "toInt64(deltaSumTimestamp(i,toUInt32(number)))",
    *each("boundingRatio", "(t,x)"),
    *each("intervalLengthSum", "(t,toUInt32(t+u%4))", "(x,x+0.25)"),
    *each("maxIntersections maxIntersectionsPosition", "(t,toUInt32(t+u+1))"),
    *each("sumIf avgIf uniqExactIf groupArrayIf", "(i,p)", "(n,p)", "(i,n>0)", "(i,u=99)"),
    *each("countIf", "(p)", "(n>0)", "(n,p)"),
    *each("sumArray maxArray uniqExactArray groupArrayArray quantileExactArray", "(a)", "([n])"),
    *each("sumArrayIf sumForEachIf", "(a,p)"),
    *each("avgMap countMap anyMap", "(m)"),
    *each("sumForEach countForEach groupArrayForEach minForEach", "(a)", "([n,i])"),
    *each("sumDistinct avgDistinct countDistinct", "(i)", "(n)"),
    *each("sumDistinctIf countDistinctIf", "(i,p)"),
    *each("sumOrNullIf sumIfOrNull avgOrDefaultIf maxOrNullIf countOrNullIf", "(i,p)", "(i,u=99)"),
    *each("sumSimpleState maxSimpleState", "(i)"),
]


def registered():
    """The names of all aggregate functions, without aliases."""
    reference = (ROOT / "docs/reference.md").read_text()
    sections = re.findall(r"^## Aggregates: .*?(?=^## )", reference, re.MULTILINE | re.DOTALL)
    return re.findall(r"^\| `(\w+)`", "".join(sections), re.MULTILINE)
