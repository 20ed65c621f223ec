# iniVation DAVIS240, 240x180, with libcaer_driver.
# A starting point, derived from the sensor's size and not tried on the camera. Pass it as params_file.
/**/windower:
  ros__parameters:
    events_topic: /event_camera/events
    min_events: 200
    noise_window_s: 0.03
