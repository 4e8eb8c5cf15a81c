SELECT toTypeName(CAST('a', 'Enum(\'b\' = 300, \'a\')')), toTypeName(CAST(1, 'Enum8(\'it\\\'s\' = 1)'))
----
Enum16(\'b\' = 300, \'a\' = 301)	Enum8(\'it\\\'s\' = 1)

SELECT e, count(), min(e), toInt8(e) FROM values('e Enum(\'low\', \'high\')', 'high', 'low', 'high') GROUP BY e ORDER BY e
----
low	1	low	1
high	2	high	2

SELECT id FROM values('id UUID', '00000000-0000-0000-8000-000000000000', 'F0000000-0000-0000-0000-000000000001') ORDER BY id
----
f0000000-0000-0000-0000-000000000001
00000000-0000-0000-8000-000000000000

SELECT ip, isIPAddressInRange(toString(ip), '10.0.0.0/8') FROM values('ip IPv4', '192.168.0.1', '10.1.2.3', '9.0.0.0') WHERE ip > '9.255.0.0' ORDER BY ip
----
10.1.2.3	1
192.168.0.1	0

SELECT toIPv6(toIPv4('1.2.3.4')), toIPv4(toIPv6('::ffff:1.2.3.4')), toIPv4('1.2.3.4') = toIPv6('1.2.3.4'), [toIPv6('::1')]
----
::ffff:1.2.3.4	1.2.3.4	1	['::1']

SELECT sum(n), min(n), max(n), uniqExact(n) FROM values('n Int128', '-170141183460469231731687303715884105728', '170141183460469231731687303715884105727', '5')
----
4	-170141183460469231731687303715884105728	170141183460469231731687303715884105727	3

SELECT sum(toUInt128(n)), avg(toUInt128(n)) FROM values('n UInt64', 18446744073709551615, 6)
----
18446744073709551621	9223372036854776000

SELECT toUInt128(-1), toInt128(toUInt128(-1)), toUInt128(toUUID('00112233-4455-6677-8899-aabbccddeeff'))
----
340282366920938463463374607431768211455	-1	88962710306127702866241727433142015

SELECT code, length(code), code = 'a', code IN ('a', 'abc'), toString(code) FROM values('code FixedString(3)', 'a', 'abc')
----
a\0\0	3	1	1	a
abc	3	0	1	abc

SELECT toUUID('00112233445566778899aabbccddeeff') AS id, toIPv4(1) AS ip, CAST('b', 'Enum(\'b\')') AS e, toUInt128(1) AS n FORMAT CSV
----
"00112233-4455-6677-8899-aabbccddeeff","0.0.0.1","b",1

SELECT toIPv4(1) AS ip, [CAST('b', 'Enum(\'b\')')] AS e, NULL AS n FORMAT JSONStringsEachRow
----
{"ip":"0.0.0.1","e":"['b']","n":"ᴺᵁᴸᴸ"}

SELECT a.id, b.e FROM (SELECT toUUID('00112233445566778899aabbccddeeff') AS id) AS a LEFT JOIN (SELECT generateUUIDv4() AS id, CAST('b', 'Enum(\'a\' = 3, \'b\')') AS e) AS b ON a.id = b.id
----
00112233-4455-6677-8899-aabbccddeeff	a
