# Prophesee GenX320, 320x320, sending EVT 3.0 through metavision_driver.
# A starting point, derived from the sensor's size and not tried on the camera. Pass it as params_file.
/**/windower:
  ros__parameters:
    events_topic: /event_camera/events
    min_events: 250
