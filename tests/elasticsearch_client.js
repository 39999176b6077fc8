// Drives the server with @elastic/elasticsearch, and prints the rows of the large result.
const assert = require("node:assert/strict");
const { Client, errors } = require("@elastic/elasticsearch");

async function main({ url, token, large, broken }) {
  const client = new Client({ node: url, auth: { apiKey: token }, maxRetries: 0 });
  assert.equal((await client.info()).name, "esqlake");

  const helper = client.helpers.esql({ query: "ROW a = ?, b = [1, 2]", params: ["é"] });
  assert.deepEqual((await helper.toRecords()).records, [{ a: "é", b: [1, 2] }]);
  assert.equal(await client.esql.query({ query: "ROW a = 1", format: "csv" }), "a\r\n1\r\n");

  const warned = await client.esql.query({ query: "ROW a = 1 / 0" }, { meta: true });
  assert.match(warned.warnings[0], /by zero/);
  await assert.rejects(client.esql.query({ query: "ROW a =" }), /parsing_exception/);
  for (const format of ["json", "csv", "arrow"]) {
    await assert.rejects(client.esql.query({ query: broken, format }), errors.ConnectionError);
  }

  const { id } = await client.esql.asyncQuery({ query: "ROW a = 1", keep_on_completion: true });
  const done = await client.esql.asyncQueryGet({ id, wait_for_completion_timeout: "1m" });
  assert.deepEqual(done.values, [[1]]);
  assert.ok((await client.esql.asyncQueryDelete({ id })).acknowledged);

  console.log((await client.helpers.esql({ query: large }).toArrowTable()).numRows);
  await client.close();
}

main(JSON.parse(process.argv[2]));
