<?xml version="1.0" encoding="UTF-8"?>
<!-- For packets of up to 4 MB between processes on one machine. Fast DDS's default segment of
     512 KB loses packets of 1 MB. Give this file to the camera's driver and to the nodes:
       export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds_large_packets.xml -->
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
      <transport_descriptor>
        <transport_id>udp</transport_id>
        <type>UDPv4</type>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_packets" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
          <transport_id>udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
