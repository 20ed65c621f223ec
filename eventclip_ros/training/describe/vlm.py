"""Vision-language models: one on this machine, or a server that the user names."""

import base64
import io
import os
from collections.abc import Callable

from PIL import Image

from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.support.errors import ModelError
from eventclip_ros.support.hub import limit_hub_timeout

Vlm = Callable[[Image.Image, str], str]
"""From a picture and a question to an answer."""

API_KEY = "EVENTCLIP_API_KEY"
_MOST_TOKENS = 48
# A server's model may reason before it answers.
_MOST_REPLY_TOKENS = 2048
_RETRIES = 4


def local_vlm(name: str, runtime: Runtime) -> Vlm:
    import transformers

    limit_hub_timeout()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForImageTextToText.from_pretrained(
            name, dtype=runtime.dtype, use_safetensors=True, trust_remote_code=False
        ).to(runtime.device)
    except Exception as error:  # The hub's client raises many unrelated types.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"vlm: {name} cannot be loaded: {cause:.200}") from error
    processor.image_processor.do_image_splitting = False  # The sheet is small already.

    def ask(picture: Image.Image, question: str) -> str:
        content = [{"type": "image"}, {"type": "text", "text": question}]
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=prompt, images=[picture], return_tensors="pt").to(runtime.device)
        tokens = model.generate(
            **inputs, max_new_tokens=_MOST_TOKENS, do_sample=False, repetition_penalty=1.1
        )
        return str(
            processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        )

    return ask


def server_vlm(url: str, name: str, timeout_s: float) -> Vlm:
    """The client waits and tries again after a time-out, a rate limit or a server's error."""
    import openai

    # The client's own variable may hold the key of another server than this one.
    key = os.environ.get(API_KEY) or "none"
    client = openai.OpenAI(base_url=url, api_key=key, timeout=timeout_s, max_retries=_RETRIES)

    def ask(picture: Image.Image, question: str) -> str:
        picture.save(png := io.BytesIO(), "png")
        address = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        try:
            reply = client.chat.completions.create(
                model=name,
                max_completion_tokens=_MOST_REPLY_TOKENS,
                messages=[
                    {
                        "role": "user",
                        "content": [
                            {"type": "image_url", "image_url": {"url": address}},
                            {"type": "text", "text": question},
                        ],
                    }
                ],
            )
        except openai.OpenAIError as error:
            hint = f" Set {API_KEY}." if isinstance(error, openai.AuthenticationError) else ""
            cause = " ".join(str(error).split())
            raise ModelError(
                f"server: {url}: {type(error).__name__}: {cause:.200}{hint}"
            ) from error
        choices = getattr(reply, "choices", None)
        return ((choices[0].message and choices[0].message.content) or "") if choices else ""

    return ask
