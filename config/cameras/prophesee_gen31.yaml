# Prophesee Gen 3.1 cameras such as the SilkyEvCam, 640x480, with metavision_driver.
# A starting point, derived from the sensor's size and not tried on the camera. Pass it as params_file.
/**/windower:
  ros__parameters:
    events_topic: /event_camera/events
    min_events: 400
    noise_window_s: 0.02
