# Prophesee EVK4 and other IMX636 or Gen 4.1 cameras, 1280x720, with metavision_driver.
# A starting point, derived from the sensor's size and not tried on the camera. Pass it as params_file.
/**/windower:
  ros__parameters:
    events_topic: /event_camera/events
    min_events: 800
    noise_window_s: 0.01
