import platform

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from eventclip_ros.models.backbone.backbone import Backbone
from eventclip_ros.models.backbone.download import backbone_folder
from eventclip_ros.models.feature_cache import cached_features
from eventclip_ros.models.features import Features
from eventclip_ros.models.heads.head import Head
from eventclip_ros.models.runtime.int8 import Int8Linear
from eventclip_ros.models.runtime.runtime import Runtime
from eventclip_ros.spec.presets import PRESETS
from eventclip_ros.support.errors import ModelError
from eventclip_ros.support.hub import limit_hub_timeout
from support.models import HAS_VNNI

FRAME = np.asarray(Image.radial_gradient("L").resize((224, 224)))


def cosine(a, b):
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


# The second name lacks -quickgelu, which its weights need all the same.
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        (PRESETS["default"].backbone, "ViT-B-16-SigLIP2/webli"),
        ("ViT-B-32/openai", "ViT-B-32-quickgelu/openai"),
    ],
)
@pytest.mark.slow
def test_real_weights_give_open_clips_own_features(name, reference):
    limit_hub_timeout()
    clip, _, preprocess = open_clip.create_model_and_transforms(*reference.split("/"))
    exact = Backbone(backbone_folder(name), Runtime.choose("cpu", "fp32"))
    tokens = open_clip.get_tokenizer(f"local-dir:{exact.folder}")(["a mug"])
    with torch.no_grad():
        image = clip.eval().encode_image(preprocess(Image.fromarray(FRAME))[None]).numpy()
        text = clip.encode_text(tokens, normalize=True).numpy()
    assert np.allclose(exact.encode_frames(FRAME[None, None]).embedding.numpy(), image, atol=1e-3)
    assert np.allclose(exact.encode_texts(["a mug"]), text, atol=1e-4)

    fastest = Backbone(backbone_folder(name), Runtime.choose())
    assert cosine(fastest.encode_frames(FRAME[None, None]).embedding.numpy(), image) > 0.995
    eight_bits = Backbone(backbone_folder(name), Runtime.choose("cpu", "int8"))
    assert cosine(eight_bits.encode_frames(FRAME[None, None]).embedding.numpy(), image) > 0.995
    if platform.machine() == "x86_64":
        layers = eight_bits.tower.vit.modules()
        assert sum(isinstance(layer, Int8Linear) for layer in layers) >= 60
    assert cosine(fastest.encode_texts(["a mug"]), text) > 0.998


def test_features_are_computed_once_for_each_encoder_and_content():
    asked = []

    def features(encoder, *texts):
        def encode(batch):
            asked.extend(batch)
            return [Features.of(torch.tensor([[len(text)]])) for text in batch]

        return [own.embedding.item() for own in cached_features(encoder, texts, str.encode, encode)]

    assert features("one", "a", "bb", "a", "ccc") == [1, 2, 1, 3]
    assert features("one", "dddd", "bb") == [4, 2]
    assert features("other", "bb") == [2]
    assert asked == ["a", "bb", "ccc", "dddd", "bb"]


def test_the_papers_head_is_equation_1_with_probabilities_averaged():
    torch.manual_seed(0)
    features, text = torch.randn(1, 3, 8), torch.eye(8)[:4]
    cosines = torch.cosine_similarity(features[0, :, None], text, dim=-1)
    confidences = Head(text, 10.0, PRESETS["paper"])(Features.of(features)).softmax(-1)
    assert torch.allclose(confidences[0], (10 * cosines).softmax(-1).mean(0), atol=1e-6)


def test_a_missing_gpu_is_refused_with_the_interpreter_and_the_remedy():
    with pytest.raises(ModelError, match=r"(?s)cuda:99.*python.*auto"):
        Runtime.choose("cuda:99")


def test_an_unknown_backbone_is_refused_with_the_weights_that_exist():
    with pytest.raises(ModelError, match="openai"):
        backbone_folder("ViT-B-32/nobody")


@pytest.mark.slow
@pytest.mark.skipif(not HAS_VNNI, reason="needs a processor with VNNI")
def test_many_prompts_take_a_shortcut_that_keeps_their_features_and_spares_the_cache():
    folder, runtime = backbone_folder(PRESETS["default"].backbone), Runtime.choose("cpu", "int8")
    names = [name for name in open_clip.IMAGENET_CLASSNAMES if " " not in name][::3]
    texts = [f"a sketch of a {name}" for name in names]
    rough = Backbone(folder, runtime).encode_texts(texts, set(texts))
    exact = Backbone(folder, runtime).encode_texts(texts)
    cosines = (rough * exact).sum(1)
    assert 0.99 < cosines.min() < 0.9995
    assert cosines.mean() > 0.998
