# Every parameter at its default. Copy this file, and pass the copy as params_file.

/**/windower:
  ros__parameters:
    # Keeps what was set while running across a respawn. The launch file sets it.
    changes_file: ""
    # The camera's packets.
    events_topic: "/event_camera/events"
    # Windows per second of sensor time.
    rate_hz: 10.0
    # Events in a window. 0 takes the model's number for the sensor's size.
    events_per_window: 0
    # Above 0, a window holds all events of this time instead of a number of them.
    duration_s: 0.0
    # Age at which an event leaves the window. 0 takes the model's.
    max_age_s: 0.0
    # With fewer events above the noise there is no window, and the scene is idle.
    min_events: 200
    # An event with no other nearby within this time is noise. 0 keeps such events, and -1 takes the model's.
    noise_window_s: -1.0
    # Region of interest: x, y, width, height. All 0 is the whole sensor.
    roi: [0, 0, 0, 0]
    # Packets that waited longer are dropped.
    max_backlog_s: 0.25
    # How long a driver that is silent in a still scene may give no sign of life.
    max_silence_s: 0.0

/**/recognizer:
  ros__parameters:
    # What to tell apart: comma-separated, or a list. Empty takes the model's own.
    labels: ""
    # A preset (default, fast, paper or paper-ncars), or a model's folder.
    model: "default"
    # Replaces a preset's: open_clip's NAME/PRETRAINED, or an open_clip folder.
    backbone: ""
    # Replaces a preset's frames.
    style: ""
    # Most windows in one answer. 0 takes the model's.
    max_windows: 0
    # Replace the model's templates. Each holds {} for the label.
    prompts: ""
    # Other names of labels, each as in mug=coffee cup.
    synonyms: ""
    # How labels look, each as in mug=with a handle at the side.
    descriptions: ""
    # Keeps what was set while running across a respawn. The launch file sets it.
    changes_file: ""
    # auto, cpu, cuda or cuda:N.
    device: "auto"
    # auto is fp16 on CUDA. On a CPU it is int8, bf16 or fp32, as the CPU allows.
    precision: "auto"
    # CPU threads of the model. 0 is the fewest that keep up, live and in replay.
    threads: 0
    # A conventional camera's Image or CompressedImage. Empty uses events alone.
    rgb_topic: ""
    # Find and track each object, with its box.
    detect: false
    # Scores average the windows of this time. -1 adds up a scene's evidence.
    history_s: -1.0
    # Run the model only on new evidence, and seldom once it is sure.
    economise: true
    # The most cores that the model may use on average, such as 0.25. 0 is any.
    cpu_budget: 0.0
    # Configure and activate without a lifecycle manager.
    autostart: true

/**/label_publisher:
  ros__parameters:
    # Keeps what was set while running across a respawn. The launch file sets it.
    changes_file: ""
    # Time constant of the confidences. 0 is none.
    smoothing_s: 0.15
    # Confidence that a new label must reach. 0 takes the model's threshold.
    enter_confidence: 0.0
    # Share of that below which a label is given up.
    exit_ratio: 0.7
    # Results in a row that a new label must lead.
    confirmations: 2
    # How long a label outlasts the motion, while the scene stays still.
    hold_s: 0.0
    # Silence of the camera or of a node after which the state is stale.
    timeout_s: 0.7
    # The state is stale after so long with no result, or if one is half as old.
    max_result_age_s: 5.0
