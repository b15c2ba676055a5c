"""Answers Textract's DetectDocumentText on loopback, with words from tesseract. No emulator has Textract."""

import base64
import json
import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 4590
MAX_BYTES = 10_000_000


def blocks(image: bytes) -> list[dict[str, object]]:
    command = ["tesseract", "stdin", "stdout", "--psm", "6", "tsv"]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    table = subprocess.run(command, input=image, capture_output=True, check=True, env=environment).stdout.decode()
    page, *rows = [line.split("\t") for line in table.splitlines()[1:]]
    sizes = [float(page[8]), float(page[9])] * 2

    def word(row: list[str]) -> dict[str, object]:
        shares = [float(value) / size for value, size in zip(row[6:10], sizes, strict=True)]
        box = dict(zip(["Left", "Top", "Width", "Height"], shares, strict=True))
        # Textract gives about 99 where tesseract gives 90.
        confidence = min(99.9, float(row[10]) + 10)
        return {"BlockType": "WORD", "Text": row[11], "Confidence": confidence, "Geometry": {"BoundingBox": box}}

    return [{"BlockType": "PAGE"}, *(word(row) for row in rows if row[11].strip())]


class Textract(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        image = base64.b64decode(request["Document"]["Bytes"])
        if self.headers["X-Amz-Target"] != "Textract.DetectDocumentText":
            self.answer(400, {"__type": "UnknownOperationException"})
        elif len(image) > MAX_BYTES:
            self.answer(400, {"__type": "DocumentTooLargeException"})
        else:
            self.answer(200, {"DocumentMetadata": {"Pages": 1}, "Blocks": blocks(image)})

    def answer(self, status: int, value: dict[str, object]) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", PORT), Textract).serve_forever()
