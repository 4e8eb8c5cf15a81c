"""A call of each scalar function, over the columns that test_each_function.py generates."""


def each(names, *arguments):
    return [f"{name}({given})" for name in names.split() for given in arguments]


INTEGERS = "UInt8 UInt16 UInt32 UInt64 Int8 Int16 Int32 Int64".split()
UNITS = "Second Minute Hour Day Week Month Quarter Year".split()
SMALL_UNITS = ["Millisecond", "Microsecond", "Nanosecond"]
HASHES = "cityHash64 sipHash64 xxHash32 xxHash64 xxh3"
BIG = "toInt128(w) * w * i"
UUID = "lower(hex(MD5(s)))"
IPV4 = "toIPv4(toUInt32(abs(i)))"
IPV6 = "toIPv6(concat('2001:db8::', hex(u), ':1'))"
ENUM = "CAST(coalesce(u, 0) % 2 AS Enum('even' = 0, 'odd' = 1))"

NUMBERS = [
    *each("gcd lcm", "i * 2 + 1, u + 1"),
    *each("intExp2 intExp10 roundToExp2", "u", "u * 12"),
    *each("bitTestAll bitTestAny", "i, u, 3"),
    *each("bitRotateLeft bitRotateRight", "w, u", "u, 3"),
    *each("intDiv modulo", "i, 7", "i, 8", "w, 1000003", "-toInt64(w), 9223372036854775807"),
    *("roundDown(f, [0, -500, 100])", "formatReadableTimeDelta(i * 999)"),
    *("formatReadableTimeDelta(abs(f), 'minutes')", "version() LIKE '2%'"),
    *("timezoneOf(t) IN ('Europe/Berlin')", "getSetting('join_use_nulls')"),
    *each("plus minus multiply divide greatest least", "i, u", "f, i"),
    *each("intDiv modulo", "i, u + 1", "w, 7"),
    *each("intDivOrZero moduloOrZero bitAnd bitOr bitXor", "i, u", "w, u"),
    *each("bitShiftLeft bitShiftRight bitTest", "i, u", "w, u"),
    *each("bitNot bitCount intHash32 intHash64", "i", "u", "w"),
    *each("negate abs sign round floor ceil trunc isNaN isFinite isInfinite", "i", "f"),
    *each("equals notEquals less lessOrEquals greater greaterOrEquals", "i, f", "s, p", "t, m"),
    *each("in notIn", "u, (1, 2)"),
    *each("roundBankers", "f, 2", "i * 5, -1", "toDecimal64(f, 3), 2"),
    *each("and or xor", "u, i > 0"),
    *each("isNull isNotNull assumeNotNull toNullable toTypeName materialize ignore", "i", "s"),
    *each("coalesce ifNull nullIf isNotDistinctFrom isDistinctFrom", "i, u"),
    *("not(u)", "if(u, i, f)", "multiIf(u = 1, s, u = 2, p, '')", "ifNotFinite(f / u, 0)"),
    *("caseWithExpression(u, 1, 'a', 2, 'b', 'c')", "transform(u, [1, 2], ['a', 'b'], 'c')"),
    *("throwIf(u > 9)", "pi()", "e()", "toLowCardinality(s)", "defaultValueOfArgumentType(t)"),
]
# ClickHouse trades some digits of these for speed.
ROUNDED = [
    *each("sqrt log log2 log10 log1p cbrt sin cos tan atan degrees radians", "abs(f) + 1"),
    *each("exp exp2 exp10 asin acos erf", "u / 7"),
    *each("pow atan2 hypot", "f / 999, u"),
]
CONVERSIONS = [
    *(f"to{kind}(i)" for kind in [*INTEGERS, "Float32", "Float64", "Bool", "String"]),
    *(
        f"to{kind}{fallback}(n)"
        for kind in [*INTEGERS, "Float32", "Float64"]
        for fallback in ("OrNull", "OrZero")
    ),
    *(
        f"to{kind}OrDefault({given})"
        for kind in [*INTEGERS, "Float32", "Float64"]
        for given in ("n", "i", "f", f"n, to{kind}(7)")
    ),
    *each("toDecimal32 toDecimal64 toDecimal128", "i, 2"),
    *(
        f"toDecimal{bits}{fallback}(n, 2)"
        for bits in (32, 64, 128)
        for fallback in ("OrNull", "OrZero")
    ),
    *each("toDateOrNull toDateOrZero toDate32OrNull", "toString(d)", "p"),
    *each("toDateTimeOrNull toDateTimeOrZero", "toString(t)", "p"),
    *each("toDate toDate32 toDateTime", "t", "d"),
    *("toDateTime64(t, 2)", "toTimeZone(t, 'Asia/Tokyo')", "CAST(i, 'Nullable(Int64)')"),
    "accurateCast(u, 'Nullable(Int8)')",
    *each("accurateCastOrNull", "i, 'Int16'", "f, 'Int32'", "n, 'UInt8'"),
    *each("toDate32OrZero", "toString(d)"),
    *each("toDateTime64OrNull toDateTime64OrZero", "toString(m), 3", "concat('?', p), 1"),
    *each("toInt128 toUInt128", "i", "w", "toString(w)", "abs(f)"),
    *each("toInt128OrNull toInt128OrZero toUInt128OrNull toUInt128OrZero", "n"),
    *each("plus minus multiply divide greatest", f"{BIG}, i", "toUInt128(w), w"),
    *each("intDiv modulo", f"{BIG}, i * 2 + 1", "toUInt128(w), u + 1"),
    *each("negate abs toString toInt32 toFloat64 hex cityHash64", BIG, "toUInt128(w)"),
    *each("less equals", f"{BIG}, i", "toUInt128(u), 3"),
    *each("toUUIDOrNull toUUIDOrZero", UUID, "p"),
    *each("toIPv4OrNull toIPv4OrZero toIPv6OrNull toIPv6OrZero", f"toString({IPV4})", "p"),
    *each("toString hex cityHash64 sipHash64 xxHash64", f"toUUID({UUID})", IPV4, IPV6),
    *each("cityHash64 sipHash64", "toDecimal32(i, 1)", "toDecimal64(i, 1)", "m", ENUM),
    *(f"toUUID({UUID}) < '80000000-0000-0000-8000-000000000000'", f"toUInt32({IPV4})"),
    *(f"{IPV4} > '0.0.200.1'", f"IPv6NumToString(IPv6StringToNum(toString({IPV6})))"),
    *(f"{ENUM} {test}" for test in ("= 'odd'", "< 'odd'", "= 'x'", "IN ('odd')", "LIKE 'o%'")),
    *(f"toInt8({ENUM})", f"concat({ENUM}, s)", "toFixedString(p, 4) = p"),
    *each("toString length lower reverse empty hex", "toFixedString(p, 4)"),
]
DATES = [
    *each("toRelativeWeekNum toRelativeDayNum", *"dt"),
    "toRelativeHourNum(t)",
    *each(
        "parseDateTime parseDateTimeOrNull parseDateTimeOrZero",
        "formatDateTime(t, '%F %T'), '%F %T', 'Asia/Tokyo'",
        "formatDateTime(t, '%d %b %y %h:%i %p'), '%d %b %y %h:%i %p', 'UTC'",
        "formatDateTime(t, '%Y/%m/%d %H %z'), '%Y/%m/%d %H %z', 'UTC'",
    ),
    *each("parseDateTimeOrNull parseDateTimeOrZero", "p, '%F', 'UTC'"),
    *each(
        "toYear toQuarter toMonth toDayOfMonth toDayOfWeek toDayOfYear toYYYYMM toYYYYMMDD "
        "toYYYYMMDDhhmmss toISOYear toISOWeek toStartOfISOYear toLastDayOfMonth toStartOfYear "
        "toStartOfQuarter toStartOfMonth toStartOfWeek toMonday toStartOfDay monthName "
        "toRelativeYearNum toRelativeQuarterNum toRelativeMonthNum",
        *"dtm",
    ),
    *each(
        "toHour toMinute toSecond toMillisecond toStartOfHour toStartOfFifteenMinutes "
        "toStartOfTenMinutes toStartOfFiveMinutes toStartOfMinute toUnixTimestamp timezoneOffset "
        "toRelativeMinuteNum toRelativeSecondNum",
        *"tm",
    ),
    *(f"toYearWeek(d, {mode})" for mode in range(8)),
    *each("toLastDayOfWeek", "d", "t, 1"),
    *each("addDate subDate", "d, INTERVAL 1 MONTH", "t, INTERVAL 2 HOUR"),
    *(f"toWeek(d, {mode})" for mode in range(8)),
    *(f"{x} + toInterval{unit}(u)" for unit in UNITS for x in "dtm"),
    *(f"{verb}{unit}s({x}, u)" for verb in ("add", "subtract") for unit in UNITS for x in "dtm"),
    *(f"{x} + toInterval{unit}(u)" for unit in SMALL_UNITS for x in "tm"),
    *(f"{verb}{unit}s(m, u)" for verb in ("add", "subtract") for unit in SMALL_UNITS),
    *(f"toStartOfInterval(m, INTERVAL 7 {unit})" for unit in SMALL_UNITS),
    *(f"toStartOfInterval(t, INTERVAL {n} {unit})" for unit in UNITS for n in (1, 5)),
    *(f"toStartOfInterval({x}, INTERVAL 2 {unit})" for unit in UNITS[3:] for x in "dm"),
    *(f"dateTrunc('{unit.lower()}', t)" for unit in UNITS),
    *(f"{name}('{unit}', t, t + i * 999)" for name in ("dateDiff", "age") for unit in UNITS),
    *each("dateAdd dateSub", "day, u, t", "t, INTERVAL 1 MONTH"),
    *each("dateName", "'weekday', t", "'year', d"),
    "formatDateTime(t, '%a %b %c %C %d %D %e %F %g %G %h %H %i %I %j %m %M %p %Q %r %R %S %T')",
    "formatDateTime(m, '%u %V %w %W %y %Y %z %f %%')",
    *each("fromUnixTimestamp", "toUInt32(t)", "toUInt32(t), '%F', 'Asia/Tokyo'"),
    *each("fromUnixTimestamp64Milli fromUnixTimestamp64Micro fromUnixTimestamp64Nano", "i * 9999"),
    *each("toUnixTimestamp64Milli toUnixTimestamp64Micro toUnixTimestamp64Nano", "m"),
    "toStartOfInterval(t, INTERVAL 7 SECOND, 'Asia/Kathmandu')",
    *("toStartOfSecond(m)", "makeDate(2020 + u, u + 1, 28)"),
    *each(
        "parseDateTimeBestEffort parseDateTimeBestEffortUS parseDateTime64BestEffort",
        "formatDateTime(m, '%FT%T.%f%z')",
        "formatDateTime(t, '%a, %d %b %Y %T GMT')",
        "toString(toYYYYMMDDhhmmss(t))",
        "concat('0', toString(u + 1), '/11/2020')",
    ),
    *each(
        "parseDateTimeBestEffortOrNull parseDateTimeBestEffortOrZero "
        "parseDateTimeBestEffortUSOrNull parseDateTime64BestEffortOrNull",
        "toString(d)",
        "concat(p, '?')",
    ),
]
TEXTS = [
    *each("lowerUTF8 upperUTF8 toValidUTF8", "s"),
    *("toValidUTF8(reverse(s))", "positionCaseInsensitiveUTF8(s, 'É')"),
    *(f"hex({name}(s))" for name in "MD5 SHA1 SHA224 SHA256 SHA512".split()),
    *each(
        "simpleJSONHas simpleJSONExtractUInt simpleJSONExtractInt simpleJSONExtractFloat "
        "simpleJSONExtractBool simpleJSONExtractRaw simpleJSONExtractString",
        "replaceAll(j, ': ', ':'), 'a'",
        "j, 'b'",
    ),
    *each(
        "length empty notEmpty lower upper trimBoth trimLeft trimRight lengthUTF8 reverse "
        "reverseUTF8 hex ascii base64Encode isValidUTF8 encodeURLComponent toJSONString",
        "s",
    ),
    *each(
        "concat startsWith endsWith position positionCaseInsensitive positionUTF8 "
        "countSubstrings countSubstringsCaseInsensitive",
        "s, p",
    ),
    *each("left right leftUTF8 rightUTF8", "s, u", "s, -2"),
    *each("substring substringUTF8", "s, u + 1", "s, 2, u", "s, -2"),
    *each("leftPad rightPad", "s, u * 3", "p, 7, 'xy'"),
    *each("like notLike ilike notILike", "s, '%a_%'"),
    *each("match extract countMatches", "s, '(a+)b?'"),
    *each("replaceOne replaceAll", "s, 'a', p"),
    *each("replaceRegexpOne replaceRegexpAll", r"s, '(a+)', '<\\1>'"),
    *each("hasToken hasTokenCaseInsensitive", "s, 'ab'"),
    *each("substringIndex", "s, 'a', u - 3"),
    *each("regexpExtract", "s, '(a+)(b?)'", "s, '(a+)(b?)', 2", "s, 'a.', 0", "s, 'a.'"),
    *("initcap(s)", "multiMatchAny(s, ['^b', 'a,|A$'])"),
    *each("JSON_VALUE JSON_EXISTS", "j, '$.a'", "j, '$.b[1]'", """j, '$."b".d'""", "j, '$[0]'"),
    *("trim(LEADING 'a' FROM s)", "position(p IN s)"),
    *("multiSearchAny(s, ['ab', 'é'])", "repeat(p, u)", "space(u)", "hex(w)", "unhex(hex(s))"),
    *("char(u + 65, 66)", "base64Decode(base64Encode(s))", "tryBase64Decode(base64Encode(s))"),
    *("concatWithSeparator('-', s, p)", "format('{1} {{of}} {0}', s, p)", "bar(u, 0, 7, 9)"),
    *each("formatReadableSize formatReadableQuantity", "w", "f"),
    *each(HASHES, "s", "repeat(s, u * 5)", "i", "u", "f", "d", "t", "s, i, p"),
    *each(
        "protocol domain domainWithoutWWW topLevelDomain path pathFull queryString fragment "
        "cutQueryString cutFragment cutQueryStringAndFragment decodeURLComponent "
        "decodeURLFormComponent",
        "url",
    ),
    *("extractURLParameter(url, 'b')", "IPv4NumToString(toUInt32(w))"),
    "IPv4StringToNum(IPv4NumToString(toUInt32(w)))",
    *each("isIPAddressInRange", "IPv4NumToString(toUInt32(w)), '128.0.0.0/2'", "'::1', '::/120'"),
    *each(
        "JSONExtractString JSONExtractInt JSONExtractUInt JSONExtractFloat JSONExtractBool "
        "JSONExtractRaw JSONLength JSONHas",
        "j, 'a'",
        "j, 'b', -1",
        "j, 2",
    ),
    *("isValidJSON(j)", "JSONExtract(j, 'a', 'Nullable(Int8)')"),
]
# These give or take arrays, which cannot be NULL.
NESTED = [
    *("arrayDotProduct(a, arrayReverse(a))", "arrayElementOrNull(a, u + 1)"),
    "arrayFold((total, x) -> total * 2 + x + i, a, toInt64(u))",
    "arrayFold((total, word, n) -> concat(word, toString(n), total), words, [1, 2, 3], p)",
    *(f"emptyArray{kind}()" for kind in [*INTEGERS, "Float32", "Float64", "Date", "DateTime"]),
    *("emptyArrayString()", "array(i, u)", "tuple(i, s)", "map(s, i)", "tupleElement((i, s), 2)"),
    *each("range", "u", "1, u", "9, u, -2"),
    *each(
        "arrayPopBack arrayPopFront emptyArrayToSingle arrayReverse arrayDistinct arrayCompact "
        "arrayUniq arrayEnumerate arrayEnumerateUniq arrayEnumerateDense arraySort "
        "arrayReverseSort arrayMin arrayMax arrayStringConcat toJSONString",
        "a",
        "words",
    ),
    *each(
        "arraySum arrayAvg arrayProduct arrayCumSum arrayCumSumNonNegative arrayDifference",
        "a",
        "x -> x * 2, a",
    ),
    *each("arrayConcat hasAny hasAll hasSubstr arrayExcept", "a, b"),
    *(f"arraySort(array{name}(a, b))" for name in ("Intersect", "Union", "SymmetricDifference")),
    "arrayJaccardIndex(arrayPushBack(a, 1), arrayPushBack(b, 2))",
    *each(
        "arrayPushBack arrayPushFront arrayResize arrayRotateLeft arrayRotateRight indexOf "
        "countEqual has arrayElement arrayRemove arrayShiftLeft arrayShiftRight",
        "a, u",
        "a, -2",
    ),
    *each("arraySlice", "a, u + 1", "a, -2", "a, 2, -1", "a, 1, u"),
    *each(
        "arrayMap arrayFilter arrayCount arrayExists arrayAll arrayFirst arrayFirstOrNull "
        "arrayFirstIndex arrayLast arrayLastOrNull arrayLastIndex arrayFill arrayReverseFill "
        "arraySplit arrayReverseSplit",
        "x -> x > u, a",
        "(x, y) -> x < y, a, arrayReverse(a)",
    ),
    *("extractAll(s, 'a*')", "[replaceRegexpAll(s, '', '-')]"),
    *("assumeNotNull(u IN a)", "u NOT IN range(3)"),
    *("arrayWithConstant(u, s)", "arrayFlatten([a, b])", "arrayZip(a, arrayReverse(a))"),
    *("arrayShingles(arrayConcat(a, [1, 2]), 2)", "arraySort(x -> -x, a)"),
    *("arrayMap(x -> arrayMap(y -> x + y + i, b), a)", "mapFromArrays(a, a)"),
    *each("extractAllGroupsVertical", "s, '(a+)(b?)'", "'ab', '(x*)'"),
    "JSONExtractKeysAndValuesRaw(j, 'b')",
    *each("JSONExtractKeysAndValues", "j, 'Int8'", "j, 'b', 'String'"),
    *each("L2Distance cosineDistance", "arrayPushBack(a, 1), arrayPushFront(a, 2)"),
    *(
        "L2Norm(a)",
        "L2Distance([toFloat32(u)], [2])",
        "CAST((words, [1, 2, 3]), 'Map(String, Int8)')",
    ),
    *each("mapKeys mapValues", "pairs"),
    *("mapApply((k, v) -> (k, v + u), pairs)", "mapFilter((k, v) -> v > 1, pairs)"),
    *("mapConcat(pairs, map('z', i))", "mapContainsValue(pairs, 2)", "pairs['a']"),
    *each("splitByChar splitByString splitByRegexp", "'a', s"),
    *each("splitByWhitespace alphaTokens tokens", "s"),
    *each("extractAll extractGroups", "s, '(a+)(b?)'"),
    *each("extractURLParameters extractURLParameterNames", "url"),
    *each(HASHES, "a", "words, u", "(i, s), p", "[a, b]"),
    *("JSONExtractKeys(j)", "JSONExtractArrayRaw(j, 'b')", "JSONExtract(j, 'b', 'Array(Int8)')"),
    "toString(JSONExtract(j, 'Tuple(a String, b Array(Nullable(Float64)))'))",
    *("arrayReduce('max', a)", "finalizeAggregation(initializeAggregation('sumState', i))"),
    *("bitmapCardinality(bitmapBuild(range(u)))", "bitmapContains(bitmapBuild(range(u)), 2)"),
    *(
        f"arraySort(bitmapToArray(bitmap{name}(bitmapBuild(range(u)), bitmapBuild([1, 7]))))"
        for name in ("And", "Or", "Xor")
    ),
]
