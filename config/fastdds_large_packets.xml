<?xml version="1.0" encoding="UTF-8"?>
<!-- For packets of up to 4 MB between processes on one machine. Fast DDS's default segment of
     shared memory, 512 KB, loses packets of 1 MB. Give this file to the camera's driver:
       export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds_large_packets.xml
     From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.

     It adds no network transport, so ROS alone decides how far messages travel. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <maxMessageSize>4300000</maxMessageSize>
        <segment_size>67108864</segment_size>
        <port_queue_capacity>4096</port_queue_capacity>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_packets" is_default_profile="true">
      <rtps>
        <!-- When kept to localhost, ROS replaces the built-in transports, and this one comes first. -->
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
        </userTransports>
        <!-- Otherwise the built-in segment comes first, and has twice this size. -->
        <sendSocketBufferSize>33554432</sendSocketBufferSize>
      </rtps>
    </participant>
  </profiles>
</dds>
