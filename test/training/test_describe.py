import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from open_clip import SimpleTokenizer
from PIL import Image

from eventclip_ros.datasets.descriptions import read_descriptions
from eventclip_ros.datasets.folders import choose_shots, find_dataset
from eventclip_ros.support.errors import ModelError, RecordingError
from eventclip_ros.training.describe import vlm
from eventclip_ros.training.describe.reasoner import describe_samples, shortened
from support.commands import eventclip, eventclip_json, refusal


@contextmanager
def server(*script):
    """Answers as the script says, with a text, a status or a delay, and then always in words."""
    steps, requests = list(script), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.headers["Authorization"], body))
            step = steps.pop(0) if steps else f"Answer {len(requests)}."
            if isinstance(step, float):
                return time.sleep(step)
            reply = json.dumps({"choices": [{"message": {"content": step}}]}).encode()
            self.send_response(step if isinstance(step, int) else 200)
            for header in (("Content-Type", "application/json"), ("Retry-After-Ms", "10")):
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}/v1", requests
        finally:
            http.shutdown()


def test_time_outs_rate_limits_and_an_empty_reply_are_tried_again(sweeps, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for another server")
    samples = find_dataset(sweeps, ("train",)).samples[:1]
    with server(1.0, 429, None, "Tiles.", "They {slide}.", "Tiles slide down.") as (url, requests):
        assert describe_samples(samples, vlm.server_vlm(url, "m", 0.5), "m", tmp_path / "d") == 1
    row = json.loads((tmp_path / "d").read_text())
    assert (row["description"], row["source"]) == ("Tiles slide down.", "model-labelled")
    key, last = requests[-1]
    picture, question = last["messages"][0]["content"]
    assert picture["image_url"]["url"].startswith("data:image/png")
    assert "Tiles. Movement: They {slide}." in question["text"]
    assert "another" not in key


def test_a_server_that_keeps_refusing_is_named():
    with server(*[429] * 9) as (url, _), pytest.raises(ModelError, match=f"{url}: RateLimitError"):
        vlm.server_vlm(url, "m", 5)(Image.new("L", (2, 2)), "?")


@pytest.mark.slow
def test_a_run_resumes_after_empty_replies_and_keeps_edits(sweeps, tmp_path):
    file = tmp_path / "d.jsonl"
    with server("", " ") as (url, requests):
        command = (
            "describe",
            sweeps / "train",
            "--shots",
            1,
            "--out",
            file,
            "--server",
            url,
            "--vlm",
            "m",
        )
        assert "1 of 4 recordings got an empty reply" in eventclip(*command).stderr
        edited = file.read_text().replace("Answer 5.", "My own words.").replace("\n", "\r\n\r\n")
        file.write_text(edited.strip(), encoding="utf-8-sig")
        requests.clear()
        assert eventclip_json(*command)["described"] == 1
    assert len(requests) == 3
    assert len(texts := read_descriptions(file)) == 4
    assert "My own words." in texts.values()


def test_a_broken_line_or_a_server_without_a_model_is_refused(sweeps, tmp_path):
    (tmp_path / "d").write_text('\n{"recording": "a"}')
    with pytest.raises(RecordingError, match="line 2"):
        read_descriptions(tmp_path / "d")
    assert "--vlm" in refusal("describe", sweeps, "--server", "http://127.0.0.1:1")


def test_a_description_is_cut_to_whole_sentences_that_the_text_encoder_reads():
    tokenizer = SimpleTokenizer()
    text = shortened("The antidisestablishmentarian arm rises. " * 30, tokenizer)
    assert text.endswith("rises.")
    assert 40 < len(tokenizer.encode(text)) < 62


@pytest.mark.slow
def test_a_real_local_model_describes_a_recording(sweeps, tmp_path):
    from eventclip_ros.models.runtime.runtime import Runtime

    model = vlm.local_vlm("HuggingFaceTB/SmolVLM-256M-Instruct", Runtime.choose())
    samples = choose_shots(find_dataset(sweeps, ("train",)), 1, 0)[:1]
    assert describe_samples(samples, model, "SmolVLM", tmp_path / "d") == 1
    assert "red" in model(Image.new("RGB", (512, 512), "red"), "Which colour is this?").lower()
