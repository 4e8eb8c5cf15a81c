"""Talks to Elasticsearch's API, ours or OpenSearch's."""

import http.client
import json


def lines(items):
    return "".join((one if isinstance(one, str) else json.dumps(one)) + "\n" for one in items)


class Api:
    def __init__(self, url, headers=None):
        self.url = url
        self.headers = headers or {}

    def raw(self, method, path, body=None, headers=None):
        """The status, the headers and the bytes."""
        text = json.dumps(body) if isinstance(body, dict | list) else body
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=300)
        try:
            usual = {"Content-Type": "application/json", **self.headers, **(headers or {})}
            connection.request(
                method, path, text.encode() if isinstance(text, str) else text, usual
            )
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    def send(self, request, body=None):
        status, _, text = self.raw(*request.split(" ", 1), body)
        return status, json.loads(text or "null")

    def __call__(self, request, body=None):
        status, answer = self.send(request, body)
        assert status < 300, answer
        return answer

    def fails(self, request, body, status, *words):
        got, answer = self.send(request, body)
        assert got == status == answer.get("status"), answer
        assert answer["error"]["root_cause"][0]["type"] == answer["error"]["type"]
        text = f"{answer['error']['type']} {answer['error']['reason']}"
        assert [word for word in words if word not in text] == [], text

    def bulk(self, items, index=None):
        """The status of each item."""
        answer = self(f"POST {'/' + index if index else ''}/_bulk?refresh=true", lines(items))
        return [next(iter(item.values()))["status"] for item in answer["items"]]

    def load(self, index, documents, first=0):
        """Their ids are their positions."""
        items = [
            x for i, one in enumerate(documents, first) for x in ({"index": {"_id": str(i)}}, one)
        ]
        answer = self(f"POST /{index}/_bulk?refresh=true", lines(items))
        assert not answer["errors"], [one for one in answer["items"] if "error" in one["index"]][:3]

    def sources(self, index, **body):
        hits = self(f"POST /{index}/_search", {"size": 10_000, **body})["hits"]["hits"]
        return {hit["_id"]: hit["_source"] for hit in hits}

    def count(self, index, query=None):
        return self(f"POST /{index}/_count", {"query": query} if query else None)["count"]

    def aggregate(self, index, node, **body):
        answer = self(f"POST /{index}/_search", {"size": 0, "aggs": {"a": node}, **body})
        return answer["aggregations"]["a"]
