"""The background vocabulary: what a camera may see when it sees none of the user's labels.

The names are kept at the level of everyday speech. A finer one, such as a breed, would beat a
user's right but broader label.
"""

NOTHING = (
    "noise", "static", "blur", "pattern", "texture", "blank wall", "gradient", "shadow", "dots",
    "stripes", "flash of light", "abstract shape", "thing", "object", "something", "scene",
)  # fmt: skip

THINGS = (
    "airplane", "ambulance", "apple", "backpack", "bag", "ball", "balloon", "banana", "basket",
    "bathtub", "bear", "bed", "bell", "bench", "bicycle", "bird", "boat", "book", "bottle", "bowl",
    "box", "bread", "bridge", "broom", "brush", "bucket", "building", "bus", "cabinet", "cable",
    "cake", "calculator", "camera", "can", "candle", "car", "carpet", "cart", "cat", "chair",
    "checkerboard", "chicken", "clock", "cloud", "coat", "coin", "computer", "cow", "crane", "cup",
    "curtain", "deer", "desk", "dinosaur", "dog", "doll", "door", "drill", "drone", "drum", "duck",
    "egg", "elephant", "fan", "fence", "fire extinguisher", "fish", "flag", "flower", "fork",
    "fridge", "frog", "glasses", "glove", "grass", "guitar", "gun", "hammer", "hand", "hat",
    "helmet", "horse", "house", "insect", "jar", "kettle", "key", "keyboard", "kite", "knife",
    "ladder", "lamp", "leaf", "lion", "lizard", "lock", "logo", "map", "microphone", "mirror",
    "monkey", "motorcycle", "mountain", "mouse", "mushroom", "necklace", "oven", "painting", "pan",
    "pen", "person", "phone", "piano", "pig", "pillow", "pipe", "plate", "pliers", "potted plant",
    "printer", "rabbit", "remote control", "ring", "road", "robot", "rock", "rocket", "rope",
    "sandwich", "saw", "screw", "screwdriver", "shark", "sheep", "shelf", "shell", "shirt", "shoe",
    "shovel", "sign", "sink", "skateboard", "skull", "snake", "sofa", "speaker", "spider", "spoon",
    "stairs", "statue", "suitcase", "sword", "table", "teddy bear", "television", "tent", "text",
    "toilet", "toothbrush", "tower", "tractor", "traffic light", "train", "trash can", "tree",
    "truck", "trumpet", "turtle", "vase", "violin", "wallet", "whale", "wheel", "window",
)  # fmt: skip
