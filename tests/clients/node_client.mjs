import assert from "node:assert/strict";
import { Readable } from "node:stream";

import { createClient } from "@clickhouse/client";

for (const isCompressed of [false, true]) {
  const client = createClient({
    url: process.argv[2],
    session_id: `node ${isCompressed}`,
    compression: { request: isCompressed, response: isCompressed },
  });
  const rowsOf = async (query, options) =>
    (await client.query({ query, format: "JSONEachRow", ...options })).json();
  assert.equal((await client.ping()).success, true);
  assert.equal((await client.ping({ select: true })).success, true);

  await client.command({
    query: "CREATE OR REPLACE TABLE t (id UInt32, name String DEFAULT 'none', tags Array(String))",
  });
  const inserted = await client.insert({ table: "t", values: [[1, "é\n", ["a"]]] });
  assert.equal(inserted.summary.written_rows, "1");
  await client.insert({ table: "t", values: [[2, []]], columns: { except: ["name"] } });
  const many = Array.from({ length: 100_000 }, (_, i) => ({ id: i + 3, name: `n${i}`, tags: [] }));
  await client.insert({ table: "t", values: Readable.from(many), format: "JSONEachRow" });

  const whole = await (await client.query({ query: "SELECT * FROM t ORDER BY id LIMIT 2" })).json();
  assert.deepEqual(whole.meta[2], { name: "tags", type: "Array(String)" });
  assert.deepEqual(whole.data, [
    { id: 1, name: "é\n", tags: ["a"] },
    { id: 2, name: "none", tags: [] },
  ]);
  assert.equal(whole.rows, 2);
  assert.equal(whole.statistics.rows_read > 0, true);

  let count = 0;
  for await (const rows of (
    await client.query({ query: "SELECT * FROM t", format: "JSONEachRow" })
  ).stream())
    count += rows.length;
  assert.equal(count, 100_002);

  const query_params = {
    s: "it's\t\\",
    a: ["x'y"],
    d: new Date(1700000000000),
    m: new Map([["k", 1]]),
  };
  assert.deepEqual(
    await rowsOf(
      "SELECT {s:String} AS s, {a:Array(String)} AS a, {d:DateTime} AS d, {m:Map(String, UInt8)} AS m",
      { query_params },
    ),
    [{ s: "it's\t\\", a: ["x'y"], d: "2023-11-14 22:13:20", m: { k: 1 } }],
  );

  await assert.rejects(rowsOf("SELECT * FROM nope"), { code: "60", type: "UNKNOWN_TABLE" });
  await assert.rejects(
    async () => {
      const query = "SELECT number, throwIf(number = 900000, 'far too late') FROM numbers(1000000)";
      for await (const rows of (await client.query({ query, format: "JSONEachRow" })).stream())
        count += rows.length;
      // The client drops what it has not yet expanded when the connection is cut.
    },
    isCompressed ? /far too late|aborted/ : /far too late/,
  );
  await client.close();
}
console.log("passed");
