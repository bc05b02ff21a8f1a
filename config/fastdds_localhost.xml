<?xml version="1.0" encoding="UTF-8"?>
<!-- UDP on the loopback interface alone. Fast DDS's shared memory is left out: after a process is killed, its peers
     can stay unable to reach the one that takes over its port, and its files stay behind in /dev/shm. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <receiveBufferSize>4194304</receiveBufferSize>
        <maxInitialPeersRange>64</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="localhost" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <builtin>
          <!-- Naming a unicast address switches multicast off. Tools then find us by our announcements. -->
          <metatrafficUnicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></metatrafficUnicastLocatorList>
          <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
          <discovery_config><leaseAnnouncement><sec>1</sec></leaseAnnouncement></discovery_config>
        </builtin>
        <!-- Fast DDS 3 hides an endpoint of an unfamiliar type until it has looked the type up, and never retries a
             lookup that goes unanswered. Our types are standard ones, so none is needed. -->
        <propertiesPolicy><properties>
          <property><name>fastdds.type_propagation</name><value>disabled</value></property>
        </properties></propertiesPolicy>
      </rtps>
    </participant>
  </profiles>
</dds>
