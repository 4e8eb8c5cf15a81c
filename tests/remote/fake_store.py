"""A store on loopback that answers as S3 or a web server does, and can be made to misbehave."""

import base64
import contextlib
import hashlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit


@dataclass
class Request:
    method: str
    key: str
    parameters: dict
    headers: dict
    body: bytes


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # The connection ends after so many bytes of the body.


def refusal(status, code, **headers):
    text = f"<Error><Code>{code}</Code><Message>As it says.</Message></Error>"
    return Answer(status, text.encode(), headers)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def handle_any(self):
        url = urlsplit(self.path)
        request = Request(
            self.command,
            unquote(url.path).removeprefix("/b/"),
            dict(parse_qsl(url.query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        self.server.seen.append(request)
        answer = self.server.meddle(request, lambda: self.server.answer(request))
        self.close_connection = answer is None or answer.cut_at is not None
        if answer is None:
            return
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body[: answer.cut_at] if self.command != "HEAD" else b"")

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = handle_any

    def log_message(self, *_):
        pass


class FakeStore(ThreadingHTTPServer):
    """It has the bucket `b`. `meddle(request, usual)` gives an Answer, where `usual()` does what
    a sound store would. If it gives None, the connection is cut."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/b"
        self.objects = {}
        self.marks = {}
        self.uploads = {}
        self.seen = []
        self.page = 1000
        self.meddle = lambda _, usual: usual()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def s3(self, key, more=""):
        return f"s3('{self.url}/{key}', 'key', 'secret'{more})"

    def tag(self, key):
        content = self.objects[key]
        return f'"{hashlib.md5(content[:1000] + content[-1000:]).hexdigest()}"'

    def answer(self, request):
        if "list-type" in request.parameters:
            return self.listing(request.parameters)
        if request.method not in ("GET", "HEAD"):
            return self.change(request)
        if request.key not in self.objects:
            return refusal(404, "NoSuchKey")
        content = self.objects[request.key]
        headers = {"ETag": self.tag(request.key), **self.marks.get(request.key, {})}
        if "range" not in request.headers:
            return Answer(200, content, headers)
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        if first >= len(content):
            return refusal(416, "InvalidRange")
        headers["Content-Range"] = f"bytes {first}-{min(last, len(content) - 1)}/{len(content)}"
        return Answer(206, content[first : last + 1], headers)

    def listing(self, parameters):
        prefix, start = parameters["prefix"], int(parameters.get("continuation-token", 0))
        found = [key for key in self.objects if key.startswith(prefix)]
        names = sorted({key[: key.find("/", len(prefix)) + 1 or None] for key in found})
        text = "".join(
            f"<CommonPrefixes><Prefix>{quote_plus(name)}</Prefix></CommonPrefixes>"
            if name.endswith("/") and name != prefix
            else f"<Contents><Key>{quote_plus(name)}</Key><ETag>{self.tag(name)}</ETag>"
            f"<Size>{len(self.objects[name])}</Size></Contents>"
            for name in names[start : start + self.page]
        )
        if start + self.page < len(names):
            text += "<IsTruncated>true</IsTruncated>"
            text += f"<NextContinuationToken>{start + self.page}</NextContinuationToken>"
        text = f"<ListBucketResult><EncodingType>url</EncodingType>{text}</ListBucketResult>"
        return Answer(200, text.encode())

    def change(self, request):
        key, content = request.key, request.body
        marks = {name: one for name, one in request.headers.items() if "x-amz-meta-" in name}
        digest = base64.b64encode(hashlib.md5(content).digest()).decode()
        if request.method == "PUT" and request.headers.get("content-md5") != digest:
            return refusal(400, "InvalidRequest")  # As with Object Lock.
        if "uploads" in request.parameters:
            self.uploads[key] = marks, {}
            return Answer(200, b"<Result><UploadId>u/1</UploadId></Result>")
        if "uploadId" in request.parameters:
            if key not in self.uploads:
                return refusal(404, "NoSuchUpload")
            if request.method == "PUT":
                self.uploads[key][1][int(request.parameters["partNumber"])] = content
                return Answer(200, headers={"ETag": '"part"'})
            marks, parts = self.uploads.pop(key)
            content = b"".join(parts[number] for number in sorted(parts))
        elif request.method == "DELETE":
            self.objects.pop(key, None)
        if request.method == "DELETE":
            return Answer(204)
        if request.headers.get("if-none-match") == "*" and key in self.objects:
            return refusal(412, "PreconditionFailed")
        self.objects[key], self.marks[key] = content, marks
        return Answer(200, b"<CompleteMultipartUploadResult/>" if request.method == "POST" else b"")
