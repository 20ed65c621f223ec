from eventclip_ros.datasets.folders import find_dataset
from eventclip_ros.datasets.training_set import plan_training_set
from eventclip_ros.evaluation.folder import evaluate_folder
from eventclip_ros.evaluation.metrics import summarise
from eventclip_ros.models.store import load_model
from eventclip_ros.spec.settings import RecognizerSettings
from eventclip_ros.spec.training import TrainSettings
from eventclip_ros.training.train import train_folder


def train(data, out, recognizer, **options):
    """`eventclip train` in this process. Returns the summary, and the model as loaded again."""
    settings, recognizer = TrainSettings.parse(options), RecognizerSettings(**recognizer)
    summary = train_folder(
        plan_training_set(data, recognizer.labels, settings), out, recognizer, settings
    )
    return summary, load_model(RecognizerSettings(model=str(out)))


def top1_on(data, model):
    return summarise(evaluate_folder(find_dataset(data, ("test",)), model))["top1"]
