# iniVation DAVIS346, 346x260, with libcaer_driver.
# A starting point, derived from the sensor's size and not tried on the camera. Pass it as params_file.
/**/windower:
  ros__parameters:
    events_topic: /event_camera/events
    min_events: 250
    # libcaer_driver sends no packet while the scene is still.
    max_silence_s: 5.0
